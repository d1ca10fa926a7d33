// Operations across the lanes of a vector.
#pragma once

#include <lockstep/ops.h>

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

using codegen::Ir;
using codegen::Value;

/// Bit i of the `u32` is lane i.
Value mask_bits(Ir& ir, Value mask);
Value any_lane(Ir& ir, Value mask);
/// Null for a null mask, which stands for all lanes.
Value all_lanes(Ir& ir, Value mask);
/// Some lane must be active.
Value first_active(Ir& ir, Value vector, Value mask);

/// Both combine in the order that the op table gives for subgroups.
Value reduce(Ir& ir, Op op, Type type, Value vector);
Value sums_of_lower_lanes(Ir& ir, Type type, Value vector);

/// A subgroup op on all the lanes there are. Scalars are a subgroup of one. The result is a scalar if it is
/// the same for all lanes.
Value subgroup_op(Ir& ir, Op op, Type type, Value operand, Value source_lane);

}  // namespace lockstep::cpu
