// A GPU thread waits for a load at the end of the branch that holds it. Without the branch, and with a guard
// in its place, the loads of several short `if`s are in flight together.
#pragma once

#include "lower/predicate.h"

namespace lockstep::lower {

/// For one invocation at a time: the result's shapes say nothing.
Predicated flatten_short_branches(const Predicated& code);

}  // namespace lockstep::lower
