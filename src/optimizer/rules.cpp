#include "optimizer/rules.h"

namespace lockstep::optimizer {
namespace {

using enum Op;

template <class... Types>
constexpr TypeSet set_of(Types... types) {
  return {static_cast<u16>(((1U << static_cast<u32>(types)) | ...))};
}
constexpr TypeSet operator|(TypeSet a, TypeSet b) { return {static_cast<u16>(a.mask | b.mask)}; }

constexpr TypeSet boolean = set_of(Type::Bool);
constexpr TypeSet naturals = set_of(Type::U32, Type::U64);
constexpr TypeSet signeds = set_of(Type::I32, Type::I64);
constexpr TypeSet floats = set_of(Type::F32, Type::F64);
constexpr TypeSet integers = naturals | signeds;
constexpr TypeSet numbers = integers | floats;
constexpr TypeSet bits = integers | boolean;
constexpr TypeSet values = numbers | boolean;

constexpr Pattern x(Leaf::X), y(Leaf::Y), z(Leaf::Z), c(Leaf::C), d(Leaf::D);
constexpr Pattern zero(Leaf::Zero), one(Leaf::One), ones(Leaf::Ones), minus_zero(Leaf::MinusZero);
constexpr Pattern lowest(Leaf::Lowest), highest(Leaf::Highest), no(Leaf::False), yes(Leaf::True);
constexpr Pattern power_of_two(Leaf::PowerOfTwo), exponent(Leaf::Exponent), low_bits(Leaf::LowBits);
constexpr Pattern turns(Leaf::Turns);

template <class... Operands>
constexpr Pattern call(Op op, const Operands&... operands) {
  return {op, {operands...}};
}

// NOLINTBEGIN(misc-redundant-expression): `x - x` is what a rule looks for.
// clang-format off
constexpr auto table = std::to_array<Rule>({
  // Identities.
  {x + zero,                       x,                integers},
  {x + minus_zero,                 x,                floats},
  {x - zero,                       x,                numbers},
  {zero - x,                       -x,               integers},
  {x * zero,                       zero,             integers},
  {x * one,                        x,                numbers},
  {x * ones,                       -x,               integers},
  {x / zero,                       ones,             integers},
  {x / one,                        x,                numbers},
  {x / ones,                       -x,               signeds},
  {x % zero,                       zero,             integers},
  {x % one,                        zero,             integers},
  {x % ones,                       zero,             signeds},
  {x & zero,                       zero,             bits},
  {x & ones,                       x,                bits},
  {x | zero,                       x,                bits},
  {x | ones,                       ones,             bits},
  {x ^ zero,                       x,                bits},
  {x ^ ones,                       ~x,               integers},
  {x ^ yes,                        !x,               boolean},
  {x << turns,                     x,                integers},
  {x >> turns,                     x,                integers},
  {zero << x,                      zero,             integers},
  {zero >> x,                      zero,             integers},
  {call(Rotl, x, turns),           x,                integers},
  {call(Rotr, x, turns),           x,                integers},
  {call(Min, x, lowest),           lowest,           integers},
  {call(Min, x, highest),          x,                integers},
  {call(Max, x, lowest),           x,                integers},
  {call(Max, x, highest),          highest,          integers},
  {call(Abs, x),                   x,                naturals},
  {call(AbsDiff, x, zero),         x,                naturals},
  {call(MulHi, x, zero),           zero,             integers},
  {call(MulHi, x, one),            zero,             naturals},
  {call(AddSat, x, zero),          x,                integers},
  {call(SubSat, x, zero),          x,                integers},
  {call(MulSat, x, zero),          zero,             integers},
  {call(MulSat, x, one),           x,                integers},
  {call(Convert, x),               x,                values},
  {call(Bitcast, x),               x,                numbers},

  // A value against itself.
  {x - x,                          zero,             integers},
  {x & x,                          x,                bits},
  {x | x,                          x,                bits},
  {x ^ x,                          zero,             bits},
  {x == x,                         yes,              bits},
  {x != x,                         no,               bits},
  {x < x,                          no,               numbers},
  {x > x,                          no,               numbers},
  {x <= x,                         yes,              integers},
  {x >= x,                         yes,              integers},
  {call(Min, x, x),                x,                numbers},
  {call(Max, x, x),                x,                numbers},
  {call(AbsDiff, x, x),            zero,             integers},
  {call(SubSat, x, x),             zero,             integers},

  // Comparisons with a constant.
  {c < x,                          x > c,            numbers},
  {c <= x,                         x >= c,           numbers},
  {c > x,                          x < c,            numbers},
  {c >= x,                         x <= c,           numbers},
  {x < lowest,                     no,               integers},
  {x >= lowest,                    yes,              integers},
  {x > highest,                    no,               integers},
  {x <= highest,                   yes,              integers},
  {x == yes,                       x,                boolean},
  {x == no,                        !x,               boolean},
  {x != no,                        x,                boolean},
  {x != yes,                       !x,               boolean},

  // Strength reduction.
  {x * power_of_two,               x << exponent,    integers},
  {x / power_of_two,               x >> exponent,    naturals},
  {x % power_of_two,               x & low_bits,     naturals},

  // Selects.
  {call(Select, yes, x, y),        x,                values},
  {call(Select, no, x, y),         y,                values},
  {call(Select, z, x, x),          x,                values},
  {call(Select, z, yes, no),       z,                boolean},
  {call(Select, z, no, yes),       !z,               boolean},
  {call(Select, z, x, no),         z & x,            boolean},
  {call(Select, z, yes, x),        z | x,            boolean},
  {call(Clamp, x, y, y),           y,                integers},

  // An op that undoes or repeats another.
  {-(-x),                          x,                numbers},
  {~~x,                            x,                integers},
  {!!x,                            x,                boolean},
  {call(ReverseBits, call(ReverseBits, x)), x,       integers},
  {call(Abs, call(Abs, x)),        call(Abs, x),     signeds | floats},
  {call(Abs, -x),                  call(Abs, x),     signeds | floats},
  {(x + y) - y,                    x,                integers},
  {(x + y) - x,                    y,                integers},
  {(x - y) + y,                    x,                integers},
  {-x + x,                         zero,             integers},
  {(x ^ y) ^ y,                    x,                bits},
  {(x ^ y) ^ x,                    y,                bits},
  {~x & x,                         zero,             integers},
  {~x | x,                         ones,             integers},
  {(!x) & x,                       no,               boolean},
  {(!x) | x,                       yes,              boolean},
  {(x | y) & x,                    x,                bits},
  {(x | y) & y,                    y,                bits},
  {(x & y) | x,                    x,                bits},
  {(x & y) | y,                    y,                bits},

  // Constants that can meet.
  {(x + d) + c,                    x + (d + c),      integers},
  {(x * d) * c,                    x * (d * c),      integers},
  {(x & d) & c,                    x & (d & c),      integers},
  {(x | d) | c,                    x | (d | c),      integers},
  {(x ^ d) ^ c,                    x ^ (d ^ c),      integers},
});
// clang-format on
// NOLINTEND(misc-redundant-expression)

}  // namespace

std::span<const Rule> rule_table() { return table; }

}  // namespace lockstep::optimizer
