// What each arithmetic op means. A value is its bits, zero-extended to 64, and every NaN that is computed or
// stored here is the canonical one. The calling thread must be in the default floating-point mode.
#pragma once

#include <lockstep/ops.h>

namespace lockstep {

/// One op of the arithmetic group. `operand_type` is the T of the op table; surplus operands are ignored.
u64 evaluate(Op op, Type operand_type, Type result_type, u64 a, u64 b = 0, u64 c = 0);

/// `evaluate` over `count` lanes, with the op and types compiled in. All four pointers must be valid.
using LaneFunction = void (*)(u64* result, const u64* a, const u64* b, const u64* c, u32 count);

/// Throws `InternalError` if the op table has no such op on these types.
LaneFunction lane_function(Op op, Type operand_type, Type result_type);

/// The value that a load gives for an element with these bits.
u64 loaded_value(Type element, u64 bits);

/// The bits that a store of this value leaves in an element.
u64 stored_bits(Type element, u64 value);

/// `bits`, unless they are a NaN of this value type: then the canonical NaN.
u64 canonicalized(Type type, u64 bits);

/// A value of `type` as a signed number: sign-extended if the type is `i32`.
constexpr i64 sign_extended(Type type, u64 bits) {
  return type == Type::I32 ? i64{static_cast<i32>(bits)} : static_cast<i64>(bits);
}

}  // namespace lockstep
