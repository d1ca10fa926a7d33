// If-converts short branches that load from a buffer. A GPU thread waits for a load at the end of the branch
// that holds it. With a guarded load in place of the branch, the loads of several short `if`s are in flight
// together.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// For GPUs only: the result's shapes say nothing.
Predicated flatten_short_branches(const Predicated& code);

}  // namespace lockstep::lower
