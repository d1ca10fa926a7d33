// Where both arms of a branch end by storing to one element, as at the border of a stencil, stores once after
// the branch. A vector then needs no masked stores. An arm that returns counts the rest of the kernel as its
// other arm.
#pragma once

#include "ir/ssa.h"

namespace lockstep::lower {

Ssa merge_stores(Ssa program);

}  // namespace lockstep::lower
