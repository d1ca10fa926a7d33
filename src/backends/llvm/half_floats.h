// Conversions between `f32` and the bits of an `f16`, on scalars or vectors. Without instructions for them,
// LLVM would call a compiler's support library, which a process need not have. So there they are spelled out.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::codegen {

Value widen_half(Ir& ir, Value bits);

/// Rounds to nearest even. The bits that a NaN gives are unspecified.
Value narrow_to_half(Ir& ir, Value single);

}  // namespace lockstep::codegen
