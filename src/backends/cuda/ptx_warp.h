// Subgroup ops on a warp, all 32 threads of which take part.
#pragma once

#include <lockstep/ops.h>

#include "backends/llvm/ir.h"

namespace lockstep::cuda {

codegen::Value warp_op(codegen::Ir& ir, u32 architecture, Op op, Type type, codegen::Value operand,
                       codegen::Value source_lane, codegen::Value own_lane);

}  // namespace lockstep::cuda
