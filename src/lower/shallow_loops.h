// Limits the nesting of loops, for drivers whose compilers take only so many levels. A loop that would need
// more becomes a state machine: one loop around a sequence of basic blocks, each of which runs if a variable
// holds its number. A forward jump takes effect in the same iteration, and a backward jump in the next.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// Loops then nest at most `most_levels` + 2 deep, and those around any row have at most `most_levels`
/// `Continue`s of their own in all. For GPUs only: the result's shapes say nothing.
Predicated make_loops_shallow(const Predicated& code, u32 most_levels);

}  // namespace lockstep::lower
