#include "conform/specs/oracle.h"

#include <lockstep/error.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "conform/samples.h"

namespace lockstep::conform::oracle {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide lowest(Type type) { return is_signed(type) ? -(Wide{1} << (bit_width(type) - 1)) : 0; }
Wide highest(Type type) { return lowest(type) + all_ones(type); }
Wide saturate(Wide value, Type type) { return std::clamp(value, lowest(type), highest(type)); }
Wide number_of(Type type, u64 bits) {
  return bits > highest(type) ? Wide{bits} - all_ones(type) - 1 : Wide{bits};
}
u64 wrap(Wide value, Type type) { return static_cast<u64>(value) & all_ones(type); }

/// The operands of an integer op as numbers, and its second operand as a count of bits.
struct Integers {
  Wide a, b, c;
  Type type;
  u32 width;
  u32 count;

  bool bit(u32 index) const { return ((a >> index) & 1) != 0; }
  Wide product() const {
    return static_cast<Wide>(static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b));
  }

  /// Bit i of the result is bit `source(i)` of the first operand.
  template <class Source>
  Wide permuted(Source source) const {
    Wide result = 0;
    for (u32 i = 0; i < width; ++i) result |= Wide{bit(source(i))} << i;
    return result;
  }

  Wide zeros_from(bool top) const {
    u32 zeros = 0;
    while (zeros < width && !bit(top ? width - 1 - zeros : zeros)) ++zeros;
    return zeros;
  }

  Wide ones() const {
    Wide total = 0;
    for (u32 i = 0; i < width; ++i) total += bit(i) ? 1 : 0;
    return total;
  }
};

template <class F>
struct Floats {
  F a, b, c;
};

template <class F>
F smaller(F a, F b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class F>
F larger(F a, F b) {
  return -smaller(-a, -b);
}

u64 bits_of(bool value) { return value ? 1 : 0; }
u64 bits_of(f32 value) { return canonical(Type::F32, std::bit_cast<u32>(value)); }
u64 bits_of(f64 value) { return canonical(Type::F64, std::bit_cast<u64>(value)); }
f32 as_f32(u64 bits) { return std::bit_cast<f32>(static_cast<u32>(bits)); }
f64 as_f64(u64 bits) { return std::bit_cast<f64>(bits); }

template <class Body>
Function on_integers(Body /*body*/) {
  return [](Type type, u64 a, u64 b, u64 c) {
    const u32 width = bit_width(type);
    const Integers x{number_of(type, a),         number_of(type, b), number_of(type, c), type, width,
                     static_cast<u32>(b % width)};
    return wrap(Body{}(x), type);
  };
}

template <class Body>
Function on_floats(Body /*body*/) {
  return [](Type type, u64 a, u64 b, u64 c) {
    if (type == Type::F32) return bits_of(Body{}(Floats<f32>{as_f32(a), as_f32(b), as_f32(c)}));
    return bits_of(Body{}(Floats<f64>{as_f64(a), as_f64(b), as_f64(c)}));
  };
}

struct Meaning {
  Op op;
  Function integers;
  Function floats;
};

#define INTEGERS(expression) on_integers([](const Integers& x) -> Wide { return expression; })
#define FLOATS(expression) on_floats([](const auto& x) { return expression; })
#define BOTH(expression) INTEGERS(expression), FLOATS(expression)

u64 choose(Type type, u64 condition, u64 if_true, u64 if_false) {
  return canonical(type, condition != 0 ? if_true : if_false);
}

Wide saturated_product(const Integers& x) {
  // Only a product of two u64s can pass 2^127.
  return !is_signed(x.type) && x.product() < 0 ? highest(x.type) : saturate(x.product(), x.type);
}

const std::vector<Meaning>& meanings() {
  static const std::vector<Meaning> table = {
      {Op::Add, BOTH(x.a + x.b)},
      {Op::Sub, BOTH(x.a - x.b)},
      {Op::Mul, INTEGERS(x.product()), FLOATS(x.a * x.b)},
      {Op::Div, INTEGERS(x.b == 0 ? -1 : x.a / x.b), FLOATS(x.a / x.b)},
      {Op::Rem, INTEGERS(x.b == 0 ? 0 : x.a % x.b)},
      {Op::Neg, BOTH(-x.a)},
      {Op::And, INTEGERS(x.a & x.b)},
      {Op::Or, INTEGERS(x.a | x.b)},
      {Op::Xor, INTEGERS(x.a ^ x.b)},
      {Op::BitNot, INTEGERS(-1 - x.a)},
      {Op::Not, INTEGERS(1 - x.a)},
      {Op::Shl, INTEGERS(x.a * (Wide{1} << x.count))},
      {Op::Shr, INTEGERS(x.a >> x.count)},
      {Op::Eq, BOTH(x.a == x.b)},
      {Op::Ne, BOTH(x.a != x.b)},
      {Op::Lt, BOTH(x.a < x.b)},
      {Op::Le, BOTH(x.a <= x.b)},
      {Op::Gt, BOTH(x.a > x.b)},
      {Op::Ge, BOTH(x.a >= x.b)},
      {Op::Select, choose, choose},
      {Op::Min, INTEGERS(std::min(x.a, x.b)), FLOATS(smaller(x.a, x.b))},
      {Op::Max, INTEGERS(std::max(x.a, x.b)), FLOATS(larger(x.a, x.b))},
      {Op::Clamp, INTEGERS(std::min(std::max(x.a, x.b), x.c)), FLOATS(smaller(larger(x.a, x.b), x.c))},
      {Op::Abs, INTEGERS(std::max(x.a, -x.a)), FLOATS(std::fabs(x.a))},
      {Op::AbsDiff, INTEGERS(std::max(x.a - x.b, x.b - x.a))},
      {Op::MulHi, INTEGERS(x.product() >> x.width)},
      {Op::AddSat, INTEGERS(saturate(x.a + x.b, x.type))},
      {Op::SubSat, INTEGERS(saturate(x.a - x.b, x.type))},
      {Op::MulSat, INTEGERS(saturated_product(x))},
      {Op::Rotl, INTEGERS(x.permuted([&](u32 i) { return (i + x.width - x.count) % x.width; }))},
      {Op::Rotr, INTEGERS(x.permuted([&](u32 i) { return (i + x.count) % x.width; }))},
      {Op::Popcount, INTEGERS(x.ones())},
      {Op::Clz, INTEGERS(x.zeros_from(true))},
      {Op::Ctz, INTEGERS(x.zeros_from(false))},
      {Op::ReverseBits, INTEGERS(x.permuted([&](u32 i) { return x.width - 1 - i; }))},
      {Op::Fma, nullptr, FLOATS(std::fma(x.a, x.b, x.c))},
      {Op::Sqrt, nullptr, FLOATS(std::sqrt(x.a))},
      {Op::Floor, nullptr, FLOATS(std::floor(x.a))},
      {Op::Ceil, nullptr, FLOATS(std::ceil(x.a))},
      {Op::Trunc, nullptr, FLOATS(std::trunc(x.a))},
      {Op::Round, nullptr, FLOATS(std::round(x.a))},
      {Op::RoundEven, nullptr, FLOATS(std::nearbyint(x.a))},
      {Op::IsNan, nullptr, FLOATS(std::isnan(x.a))},
      {Op::IsInf, nullptr, FLOATS(std::isinf(x.a))},
      {Op::IsFinite, nullptr, FLOATS(std::isfinite(x.a))},
  };
  return table;
}

#undef INTEGERS
#undef FLOATS
#undef BOTH

/// f16 or bf16 as a count of steps: the exponent field and the fraction together count upward from zero.
struct HalfFormat {
  explicit HalfFormat(Type type)
      : fraction_bits(type == Type::F16 ? 10 : 7),
        smallest_step(type == Type::F16 ? -24 : -133),
        infinity(type == Type::F16 ? 0x7C00 : 0x7F80) {}

  int fraction_bits;
  int smallest_step;  ///< The exponent of the least subnormal.
  u64 infinity;
};

}  // namespace

Function function_of(Op op, Type type) {
  for (const Meaning& meaning : meanings()) {
    if (meaning.op == op) return is_float(type) ? meaning.floats : meaning.integers;
  }
  throw InternalError("the conformance suite has no reference for " + std::string(info(op).name));
}

u64 convert(Type from, Type to, u64 bits) {
  if (is_float(from)) {
    const f64 value = from == Type::F32 ? as_f32(bits) : as_f64(bits);
    if (to == Type::Bool) return bits_of(value != 0);
    if (is_float(to)) return to == Type::F32 ? bits_of(static_cast<f32>(value)) : bits_of(value);
    if (std::isnan(value)) return 0;
    return wrap(saturate(static_cast<Wide>(std::clamp(value, -0x1p100, 0x1p100)), to), to);
  }
  const Wide value = number_of(from, bits);
  if (to == Type::Bool) return bits_of(value != 0);
  if (!is_float(to)) return wrap(value, to);
  return to == Type::F32 ? bits_of(static_cast<f32>(value)) : bits_of(static_cast<f64>(value));
}

u64 loaded(Type element, u64 bits) {
  if (!is_float(element)) return wrap(number_of(element, bits), value_type(element));
  if (is_value(element)) return canonical(element, bits);

  const HalfFormat format(element);
  const u64 magnitude = bits & 0x7FFF;
  if (magnitude > format.infinity) return canonical_nan(Type::F32);
  const int doublings = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
  const auto steps = static_cast<f64>(magnitude - (static_cast<u64>(doublings) << format.fraction_bits));
  const f64 value =
      magnitude == format.infinity ? HUGE_VAL : std::ldexp(steps, format.smallest_step + doublings);
  return bits_of(static_cast<f32>(bits == magnitude ? value : -value));
}

u64 stored(Type element, u64 value) {
  if (!is_float(element) || is_value(element)) return canonical(element, value & all_ones(element));

  const HalfFormat format(element);
  const f64 magnitude = std::fabs(as_f32(value));
  const u64 sign = std::signbit(as_f32(value)) ? 0x8000 : 0;
  if (std::isnan(magnitude)) return canonical_nan(element);
  if (std::isinf(magnitude)) return sign | format.infinity;
  if (magnitude == 0) return sign;
  const int step = std::max(std::ilogb(magnitude) - format.fraction_bits, format.smallest_step);
  const auto steps = static_cast<u64>(std::nearbyint(std::ldexp(magnitude, -step)));
  const u64 below = static_cast<u64>(step - format.smallest_step) << format.fraction_bits;
  return sign | std::min(below + steps, format.infinity);
}

}  // namespace lockstep::conform::oracle
