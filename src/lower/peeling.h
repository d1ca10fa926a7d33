// Splits a loop whose invocations stride through a range together, as in `for j in lid.x..n step 256`. They
// leave it at different times, which takes masks in every iteration. So a copy goes first, and runs for as
// long as even the last of them stays. Its test is uniform. The loop itself then does the rest.
#pragma once

#include "ir/structure.h"
#include "lower/stages.h"

namespace lockstep::lower {

/// For the loops that `lower/cuts.h` interchanges with the loop over a workgroup's invocations.
Ssa peel_for_workgroup(Ssa program);

/// Whether this is the rest of a loop that `peel_for_workgroup` has split, or a loop that it can split.
bool is_peelable(const ProgramData& program, const Structure& structure, const Shapes& shapes, RowId loop);

/// For the lanes of a vector. The region must have its width.
void peel_for_vector(Region<Ssa>& region);

}  // namespace lockstep::lower
