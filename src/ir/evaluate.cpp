#include "ir/evaluate.h"

#include <fmt/core.h>
#include <lockstep/error.h>

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

namespace lockstep {
namespace {

template <class T>
using Unsigned = std::conditional_t<sizeof(T) == 8, u64, u32>;
template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
T from_bits(u64 bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(static_cast<Unsigned<T>>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
u64 to_bits(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value) ? canonical_nan(type_of<T>) : std::bit_cast<Unsigned<T>>(value);
  } else {
    return static_cast<Unsigned<T>>(value);
  }
}

/// Runs `Function`, a lambda without captures, on every lane.
template <class T, class Function>
void each_lane(u64* result, const u64* a, const u64* b, const u64* c, u32 count) {
  for (u32 i = 0; i < count; ++i) {
    result[i] = to_bits(Function{}(from_bits<T>(a[i]), from_bits<T>(b[i]), from_bits<T>(c[i])));
  }
}

/// In a function template over T: if the op is `name`, its meaning is this expression of `a`, `b` and `c`.
#define LOCKSTEP_MEANING(name, ...)                                                                   \
  if (op == Op::name) {                                                                               \
    const auto meaning = [](T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { return __VA_ARGS__; }; \
    return each_lane<T, decltype(meaning)>;                                                           \
  }

template <class T>
T minimum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || (a == b && std::signbit(b))) return b;
  }
  return b < a ? b : a;
}

template <class T>
T maximum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || (a == b && std::signbit(a))) return b;
  }
  return b > a ? b : a;
}

template <class R, class T>
R convert(T value) {
  if constexpr (std::is_floating_point_v<T> && is_integer(type_of<R>)) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<T>(Limits<R>::min())) return Limits<R>::min();
    // The largest R is exact in T or rounds up to a power of two, so everything below it fits.
    if (value >= static_cast<T>(Limits<R>::max())) return Limits<R>::max();
  }
  return static_cast<R>(value);
}

template <class T>
bool is_minus_one(T value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

template <class T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return is_minus_one(b) ? static_cast<T>(0 - static_cast<Unsigned<T>>(a)) : a / b;
}

template <class T>
T high_product(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return static_cast<T>((Wide{a} * Wide{b}) >> (8 * sizeof(T)));
}

template <class T>
bool is_negative(T value) {
  return maximum(value, T{0}) != value;
}

template <class T>
T saturating_sum(T a, T b) {
  T sum{};
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return is_negative(b) ? Limits<T>::min() : Limits<T>::max();
}

template <class T>
T saturating_difference(T a, T b) {
  T difference{};
  if (!__builtin_sub_overflow(a, b, &difference)) return difference;
  return is_negative(b) ? Limits<T>::max() : Limits<T>::min();
}

template <class T>
T saturating_product(T a, T b) {
  T product{};
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return is_negative(a) != is_negative(b) ? Limits<T>::min() : Limits<T>::max();
}

template <class U>
U reversed_bits(U value) {
  U result = 0;
  for (std::size_t bit = 0; bit < 8 * sizeof(U); ++bit) result = (result << 1) | ((value >> bit) & 1);
  return result;
}

template <class T>
int shift_count(T count) {
  return static_cast<int>(static_cast<Unsigned<T>>(count) % (8 * sizeof(T)));
}

/// Integer ops that do not look at the sign. T is unsigned, so they wrap.
template <class T>
LaneFunction wrapping_function(Op op) {
  LOCKSTEP_MEANING(Add, a + b)
  LOCKSTEP_MEANING(Sub, a - b)
  LOCKSTEP_MEANING(Mul, a * b)
  LOCKSTEP_MEANING(Neg, 0 - a)
  LOCKSTEP_MEANING(And, a & b)
  LOCKSTEP_MEANING(Or, a | b)
  LOCKSTEP_MEANING(Xor, a ^ b)
  LOCKSTEP_MEANING(BitNot, ~a)
  LOCKSTEP_MEANING(Not, a == 0)
  LOCKSTEP_MEANING(Shl, a << shift_count(b))
  LOCKSTEP_MEANING(Rotl, std::rotl(a, shift_count(b)))
  LOCKSTEP_MEANING(Rotr, std::rotr(a, shift_count(b)))
  LOCKSTEP_MEANING(Popcount, std::popcount(a))
  LOCKSTEP_MEANING(Clz, std::countl_zero(a))
  LOCKSTEP_MEANING(Ctz, std::countr_zero(a))
  LOCKSTEP_MEANING(ReverseBits, reversed_bits(a))
  return nullptr;
}

template <class T>
LaneFunction integer_function(Op op) {
  using U = Unsigned<T>;
  LOCKSTEP_MEANING(Div, quotient(a, b))
  LOCKSTEP_MEANING(Rem, b == 0 || is_minus_one(b) ? 0 : a % b)
  LOCKSTEP_MEANING(Shr, a >> shift_count(b))
  LOCKSTEP_MEANING(Abs, is_negative(a) ? 0 - static_cast<U>(a) : static_cast<U>(a))
  LOCKSTEP_MEANING(AbsDiff, static_cast<U>(maximum(a, b)) - static_cast<U>(minimum(a, b)))
  LOCKSTEP_MEANING(MulHi, high_product(a, b))
  LOCKSTEP_MEANING(AddSat, saturating_sum(a, b))
  LOCKSTEP_MEANING(SubSat, saturating_difference(a, b))
  LOCKSTEP_MEANING(MulSat, saturating_product(a, b))
  return wrapping_function<U>(op);
}

template <class T>
LaneFunction float_function(Op op) {
  LOCKSTEP_MEANING(Add, a + b)
  LOCKSTEP_MEANING(Sub, a - b)
  LOCKSTEP_MEANING(Mul, a * b)
  LOCKSTEP_MEANING(Div, a / b)
  LOCKSTEP_MEANING(Neg, -a)
  LOCKSTEP_MEANING(Abs, std::fabs(a))
  LOCKSTEP_MEANING(Fma, std::fma(a, b, c))
  LOCKSTEP_MEANING(Sqrt, std::sqrt(a))
  LOCKSTEP_MEANING(Floor, std::floor(a))
  LOCKSTEP_MEANING(Ceil, std::ceil(a))
  LOCKSTEP_MEANING(Trunc, std::trunc(a))
  LOCKSTEP_MEANING(Round, std::round(a))
  LOCKSTEP_MEANING(RoundEven, std::nearbyint(a))
  LOCKSTEP_MEANING(IsNan, std::isnan(a))
  LOCKSTEP_MEANING(IsInf, std::isinf(a))
  LOCKSTEP_MEANING(IsFinite, std::isfinite(a))
  return nullptr;
}

template <class T>
LaneFunction conversion(Op op, Type result) {
  if (result == Type::Bool) LOCKSTEP_MEANING(Convert, a != 0)
  if (result == Type::U32) LOCKSTEP_MEANING(Convert, convert<u32>(a))
  if (result == Type::I32) LOCKSTEP_MEANING(Convert, convert<i32>(a))
  if (result == Type::U64) LOCKSTEP_MEANING(Convert, convert<u64>(a))
  if (result == Type::I64) LOCKSTEP_MEANING(Convert, convert<i64>(a))
  if (result == Type::F32) LOCKSTEP_MEANING(Convert, convert<f32>(a))
  if (result == Type::F64) LOCKSTEP_MEANING(Convert, convert<f64>(a))
  return nullptr;
}

template <class T>
LaneFunction number_function(Op op, Type result) {
  if (op == Op::Convert) return conversion<T>(op, result);
  LOCKSTEP_MEANING(Bitcast, a)
  LOCKSTEP_MEANING(Eq, a == b)
  LOCKSTEP_MEANING(Ne, a != b)
  LOCKSTEP_MEANING(Lt, a < b)
  LOCKSTEP_MEANING(Le, a <= b)
  LOCKSTEP_MEANING(Gt, a > b)
  LOCKSTEP_MEANING(Ge, a >= b)
  LOCKSTEP_MEANING(Min, minimum(a, b))
  LOCKSTEP_MEANING(Max, maximum(a, b))
  LOCKSTEP_MEANING(Clamp, minimum(maximum(a, b), c))
  if constexpr (std::is_floating_point_v<T>) {
    return float_function<T>(op);
  } else {
    return integer_function<T>(op);
  }
}

#undef LOCKSTEP_MEANING

template <class T>
void select_lanes(u64* result, const u64* a, const u64* b, const u64* c, u32 count) {
  for (u32 i = 0; i < count; ++i) result[i] = to_bits(from_bits<T>(a[i] != 0 ? b[i] : c[i]));
}

template <class T>
LaneFunction function_on(Op op, Type result) {
  return op == Op::Select ? select_lanes<T> : number_function<T>(op, result);
}

LaneFunction find_function(Op op, Type type, Type result) {
  if (!info(op).types.contains(type)) return nullptr;
  if (type == Type::I32) return function_on<i32>(op, result);
  if (type == Type::U64) return function_on<u64>(op, result);
  if (type == Type::I64) return function_on<i64>(op, result);
  if (type == Type::F32) return function_on<f32>(op, result);
  if (type == Type::F64) return function_on<f64>(op, result);
  return function_on<u32>(op, result);  // A bool is the u32 0 or 1.
}

/// `value >> shift`, rounded to nearest even.
u32 rounded_shift(u32 value, u32 shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

constexpr u32 f16_infinity = 0x7C00;
constexpr u32 f16_exponent_offset = 127 - 15;
constexpr u32 f16_dropped_bits = 23 - 10;

u32 f16_magnitude(u32 f32_magnitude) {
  const u32 exponent = f32_magnitude >> 23;
  if (exponent > f16_exponent_offset) {
    return minimum(rounded_shift(f32_magnitude - (f16_exponent_offset << 23), f16_dropped_bits),
                   f16_infinity);
  }
  const u32 shift = f16_dropped_bits + 1 + f16_exponent_offset - exponent;
  return shift > 24 ? 0 : rounded_shift((f32_magnitude & 0x7FFFFF) | 0x800000, shift);
}

f32 f16_value(u32 bits) {
  const u32 magnitude = bits & 0x7FFF;
  f32 value = 0;
  if (magnitude >= f16_infinity) {
    value = magnitude == f16_infinity ? Limits<f32>::infinity() : Limits<f32>::quiet_NaN();
  } else if (magnitude >= 0x400) {
    value = std::bit_cast<f32>((magnitude << f16_dropped_bits) + (f16_exponent_offset << 23));
  } else {
    value = static_cast<f32>(magnitude) * 0x1p-24F;
  }
  return magnitude == bits ? value : -value;
}

}  // namespace

LaneFunction lane_function(Op op, Type operand_type, Type result_type) {
  if (const LaneFunction function = find_function(op, operand_type, result_type)) return function;
  throw InternalError(fmt::format("no arithmetic op {} from {} to {}", info(op).name, name_of(operand_type),
                                  name_of(result_type)));
}

u64 evaluate(Op op, Type operand_type, Type result_type, u64 a, u64 b, u64 c) {
  u64 result = 0;
  lane_function(op, operand_type, result_type)(&result, &a, &b, &c, 1);
  return result;
}

u64 canonicalized(Type type, u64 bits) {
  if (type == Type::F32) return to_bits(from_bits<f32>(bits));
  return type == Type::F64 ? to_bits(from_bits<f64>(bits)) : bits;
}

u64 loaded_value(Type element, u64 bits) {
  if (element == Type::I8) return to_bits<i32>(static_cast<i8>(bits));
  if (element == Type::I16) return to_bits<i32>(static_cast<i16>(bits));
  if (element == Type::F16) return to_bits(f16_value(static_cast<u16>(bits)));
  if (element == Type::BF16) return canonicalized(Type::F32, bits << 16);
  return canonicalized(element, bits);
}

u64 stored_bits(Type element, u64 value) {
  if (element != Type::F16 && element != Type::BF16) return canonicalized(element, value) & all_ones(element);
  if (std::isnan(from_bits<f32>(value))) return canonical_nan(element);
  const auto bits = static_cast<u32>(value);
  if (element == Type::BF16) return rounded_shift(bits, 16);
  return ((bits >> 16) & 0x8000) | f16_magnitude(bits & 0x7FFFFFFF);
}

}  // namespace lockstep
