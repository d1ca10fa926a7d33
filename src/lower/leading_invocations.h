// Finds regions in which only the first invocations have work, as in `if lid.x < half { ... }` of a tree
// reduction or `if lid.x == 0 { ... }`. The loop over the invocations can then end early.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// Gives such regions their `Region::needed_invocations`.
void limit_to_leading_invocations(Regions<Ssa>& regions);

}  // namespace lockstep::lower
