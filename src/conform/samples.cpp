#include "conform/samples.h"

#include <algorithm>
#include <bit>

namespace lockstep::conform {
namespace {

/// The fields of a float type.
struct Format {
  explicit Format(Type type)
      : fraction_bits(type == Type::F64   ? 52
                      : type == Type::F32 ? 23
                      : type == Type::F16 ? 10
                                          : 7),
        sign(u64{1} << (bit_width(type) - 1)),
        one_fraction(u64{1} << fraction_bits),
        infinity(sign - one_fraction),
        bias(static_cast<i32>(infinity >> (fraction_bits + 1))) {}

  /// Saturates at zero and at infinity.
  u64 power_of_two(i32 exponent) const {
    if (exponent > bias) return infinity;
    if (exponent > -bias) return static_cast<u64>(exponent + bias) << fraction_bits;
    return -bias - exponent < 63 ? one_fraction >> (1 - bias - exponent) : 0;
  }

  /// `count` times two to the `exponent`, dropping the digits that do not fit.
  u64 scaled(u64 count, i32 exponent) const {
    if (count == 0) return 0;
    const int leading = 63 - std::countl_zero(count);
    const u64 fraction = (count << (63 - leading)) >> (63 - fraction_bits);
    return power_of_two(exponent + leading) | (fraction & (one_fraction - 1));
  }

  u32 fraction_bits;
  u64 sign;
  u64 one_fraction;
  u64 infinity;
  i32 bias;
};

std::vector<u64> integer_edges() {
  std::vector<u64> edges = {0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 65, 507, 768, 3'000'000'000};
  for (const i64 negative : {-1, -2, -3, -769, -1000}) edges.push_back(static_cast<u64>(negative));
  for (const u32 bit : {7U, 8U, 15U, 16U, 31U, 32U, 63U}) {
    edges.insert(edges.end(), {(u64{1} << bit) - 1, u64{1} << bit});
  }
  // Rounding to a float twice, or with the wrong tie, changes the first five.
  edges.insert(edges.end(), {0x1000001, 0x1000003, 0x20000000000001, 0x1000001000000001, 0x8000008000000001,
                             0x80000001, 0xFFFFFFFF80000000, 0x8000000000000001, 0x5555555555555555});
  return edges;
}

std::vector<u64> float_edges(Type type) {
  const Format format(type);
  const u64 one = format.power_of_two(0);
  const u64 half = format.power_of_two(-1);
  const u64 first_without_halves = format.power_of_two(static_cast<i32>(format.fraction_bits));
  std::vector<u64> edges;
  for (const u64 magnitude : {u64{0}, one, u64{1}, half, half - 1, format.scaled(3, -1), format.scaled(5, -1),
                              format.scaled(3, 0), format.one_fraction, format.infinity - 1, format.infinity,
                              format.power_of_two(31), format.power_of_two(63), first_without_halves - 1}) {
    edges.insert(edges.end(), {magnitude, magnitude | format.sign});
  }
  edges.insert(edges.end(), {canonical_nan(type), format.infinity + 1, all_ones(type), one + 1, one - 1,
                             format.one_fraction - 1, first_without_halves + 1, format.power_of_two(31) - 1,
                             format.power_of_two(32) - 1, format.power_of_two(32), format.power_of_two(64)});
  // Fusing a * a + c changes the first pair; the second has a subnormal product; the rest are f16 and bf16
  // ties.
  if (type == Type::F32) {
    edges.insert(edges.end(), {0x3F800800, 0xBF801000, 0x2EDBE6FF, 0x0DA24260, 0x15AE43FD, 0x477FF000,
                               0x33000000, 0x3F801000, 0x3F818000});
  }
  if (type == Type::F64)
    edges.insert(edges.end(), {0x3FF0000010000000, 0x47EFFFFFF0000000, 0x3690000000000000});
  return edges;
}

std::vector<u64> distinct_edges(Type type) {
  std::vector<u64> edges;
  for (const u64 bits : is_float(type) ? float_edges(type) : integer_edges()) {
    const u64 edge = bits & all_ones(type);
    if (std::find(edges.begin(), edges.end(), edge) == edges.end()) edges.push_back(edge);
  }
  return edges;
}

u64 any_float(Type type, Random& random) {
  const Format format(type);
  const u64 sign = random.next() & format.sign;
  const u64 fraction = random.next() & (format.one_fraction - 1);
  switch (random.below(4)) {
    case 0: return sign | fraction >> random.below(format.fraction_bits);
    case 1: {
      // Few digits, so that conversions and sums often tie.
      const u32 dropped = random.below(format.fraction_bits);
      const i32 exponent = static_cast<i32>(random.below(96)) - 30;
      return sign | format.power_of_two(exponent) | (fraction >> dropped << dropped);
    }
    case 2: return sign | format.power_of_two(static_cast<i32>(random.below(96)) - 30) | fraction;
    default: return random.next();
  }
}

u64 any_integer(Type type, Random& random) {
  const u32 shift = random.below(bit_width(type));
  switch (random.below(5)) {
    case 0: return (random.next() & all_ones(type)) >> shift;
    case 1: return 0 - ((random.next() & all_ones(type)) >> shift);
    case 2: return (u64{1} << shift) + random.below(3) - 1;
    case 3: return random.next() << shift;
    default: return random.next();
  }
}

}  // namespace

const std::vector<u64>& edge_values(Type type) {
  static const auto edges = [] {
    std::array<std::vector<u64>, type_names.size()> by_type;
    for (std::size_t i = 1; i < by_type.size(); ++i) by_type[i] = distinct_edges(static_cast<Type>(i));
    return by_type;
  }();
  return edges[static_cast<std::size_t>(type)];
}

u64 small_value(Type type, u32 index) {
  if (type == Type::Bool) return index & 1;
  if (!is_float(type) && !is_signed(type)) return index & all_ones(type);
  const u64 magnitude = (u64{index} + 1) / 2;
  const bool is_negative = index != 0 && index % 2 == 0;
  if (!is_float(type)) return (is_negative ? 0 - magnitude : magnitude) & all_ones(type);
  const Format format(type);
  return format.scaled(magnitude, -2) | (is_negative ? format.sign : 0);
}

u64 ordinary_value(Type type, Random& random) {
  if (random.percent(30)) return small_value(type, random.below(40));
  const u64 bits = random.next() & all_ones(type);
  if (!is_float(type)) return bits;
  const Format format(type);
  const u64 sign_and_fraction = bits & ~format.infinity;
  return sign_and_fraction | format.power_of_two(static_cast<i32>(random.below(12)) - 4);
}

u64 any_value(Type type, Random& random) {
  if (random.percent(12)) return random.pick(edge_values(type));
  if (random.percent(20)) return ordinary_value(type, random);
  return (is_float(type) ? any_float(type, random) : any_integer(type, random)) & all_ones(type);
}

u64 canonical(Type type, u64 bits) {
  if (!is_float(type)) return bits;
  const Format format(type);
  return (bits & ~format.sign) > format.infinity ? canonical_nan(type) : bits;
}

Values random_values(Type type, std::size_t size, u32 wild_percent, Random& random) {
  Values values = Values::zeros(type, size);
  for (std::size_t i = 0; i < size; ++i) {
    values.set_bits(i, random.percent(wild_percent) ? any_value(type, random) : ordinary_value(type, random));
  }
  return values;
}

}  // namespace lockstep::conform
