// Replaces each op that a target lacks with the rows of a function in `lower/expansions.lk`, so that no back
// end spells out a corner case of its own. No target has division by zero, `mul_sat`, `abs_diff`, `clamp` or
// `bf16`; `TargetOps` lists the rest. An array of floats that the target cannot convert becomes one of `u16`.
//
// The pass comes last, since the analyses before it know more about the op than about its expansion.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// What a target has instructions for. The defaults assume the least.
struct TargetOps {
  bool signed_division = false;
  bool saturating_sums = false;
  bool wide_bit_ops = false;  ///< `mul_hi`, `popcount`, `clz`, `ctz` and `reverse_bits` at 64 bits.
  bool f16_conversions = false;
};

Predicated expand_ops(const Predicated& code, const TargetOps& target);
void expand_ops(Regions<Predicated>& regions, const TargetOps& target);

}  // namespace lockstep::lower
