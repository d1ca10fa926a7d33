// Exact floats on hardware whose own are not.
//
// The target must add and multiply normal numbers, and convert them between `f32` and `f64`, rounding to
// nearest even and keeping infinities, NaNs and the signs of zeros. It must have some `/`, `sqrt` and `fma`.
// Every other float op is made from these and from integer ops.
#pragma once

#include "lower/routine.h"

namespace lockstep::lower {

/// Which results of an instruction are correctly rounded.
enum class Exact : u8 { Never, WithoutSubnormals, Always };

/// What a target gets wrong at one width.
struct FloatFlaws {
  bool flushes_subnormals = true;  ///< In sums, products or conversions.
  Exact division = Exact::Never;
  Exact roots = Exact::Never;
  Exact fma = Exact::Never;
};

inline constexpr FloatFlaws no_flaws{false, Exact::Always, Exact::Always, Exact::Always};

struct FloatUnit {
  FloatFlaws f32;
  FloatFlaws f64;
  bool has_f64 = false;  ///< Whether the routines for `f32` may use it.
};

/// Whether the target has an instruction for this op. A routine uses such an instruction as it is, whatever
/// its flaws.
bool is_float_instruction(Op op, Type type, Type result);

/// The code for an arithmetic op, or nothing if the target's own will do. `type` is the T of the op table.
std::optional<Routine> exact_float_routine(Op op, Type type, Type result, const FloatUnit& unit);

/// From the bits of an `f16` or `bf16`, as a `u32`, to its value, and back.
Routine widening_routine(Type element);
Routine narrowing_routine(Type element);

}  // namespace lockstep::lower
