// For compilers that take only so many levels of nesting. A loop that would need more becomes one loop around
// a row of blocks, of which each runs if a variable names it. A jump forward is made within the pass, and a
// jump backward starts the next.
#pragma once

#include "lower/predicate.h"

namespace lockstep::lower {

/// Loops then nest at most `most_levels` + 2 deep, and those around any row have at most `most_levels`
/// `Continue`s of their own in all. For one invocation at a time: the result's shapes say nothing.
Predicated make_loops_shallow(const Predicated& code, u32 most_levels);

}  // namespace lockstep::lower
