// Exact floats on hardware whose own are not.
//
// The target must add, multiply, compare and convert normal numbers correctly, rounding to nearest even, and
// keep infinities, NaNs and the signs of zeros. Within a routine, every float op is the target's own.
#pragma once

#include "lower/routine.h"

namespace lockstep::lower {

/// Which results of an instruction are correctly rounded.
enum class Exact : u8 { Never, WithoutSubnormals, Always };

/// What a target gets wrong at one width.
struct FloatFlaws {
  bool flushes_subnormals = true;  ///< In sums, products, comparisons or conversions.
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

/// The code for an arithmetic op, or nothing if the target's own will do. `type` is the T of the op table.
std::optional<Routine> exact_float_routine(Op op, Type type, Type result, const FloatUnit& unit);

/// From the bits of an `f16` or `bf16`, as a `u32`, to its value, and back.
Routine widening_routine(Type element);
Routine narrowing_routine(Type element);

}  // namespace lockstep::lower
