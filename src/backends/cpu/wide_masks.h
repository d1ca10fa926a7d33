// Without mask registers, LLVM packs a mask into bytes wherever it leaves a block or meets another, and
// unpacks it for every blend. As 32 bits a lane it is what comparisons give and blends take.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// After the optimizer, which would undo it. Leaves dead instructions behind.
void widen_masks(codegen::Ir& ir);

}  // namespace lockstep::cpu
