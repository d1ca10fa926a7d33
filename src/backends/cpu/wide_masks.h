// Rewrites vectors of `i1` as vectors of `i32`, on processors without mask registers. Otherwise LLVM packs a
// mask into bytes wherever it leaves a block or is combined with another, and unpacks it for every blend,
// although comparisons give and blends take 32 bits a lane.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// After the optimizer, which would undo it. Leaves dead instructions behind.
void widen_masks(codegen::Ir& ir);

}  // namespace lockstep::cpu
