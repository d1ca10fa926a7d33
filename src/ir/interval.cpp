#include "ir/interval.h"

#include <algorithm>
#include <limits>

#include "ir/evaluate.h"

namespace lockstep {
namespace {

using Wide = __int128;

Interval within(Type type, Wide low, Wide high) {
  const Interval whole = whole_range(type);
  if (high < whole.low || low > whole.high) return whole;
  return {static_cast<i64>(std::max<Wide>(low, whole.low)),
          static_cast<i64>(std::min<Wide>(high, whole.high))};
}

Interval less(Interval a, Interval b) { return {a.high < b.low ? 1 : 0, a.low < b.high ? 1 : 0}; }
Interval equal(Interval a, Interval b) { return {0, a.low <= b.high && b.low <= a.high ? 1 : 0}; }
Interval negated(Interval truth) { return {1 - truth.high, 1 - truth.low}; }
Interval smaller(Interval a, Interval b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Interval larger(Interval a, Interval b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }

Interval sum(Type type, Interval a, Interval b) {
  // A `u32` offset with its top bit set stands for a negative one.
  const auto is_negative = [&](Interval x) { return type == Type::U32 && x.is_single() && x.low >> 31 != 0; };
  const Wide turn = is_negative(a) || is_negative(b) ? Wide{1} << 32 : 0;
  return within(type, Wide{a.low} + b.low - turn, Wide{a.high} + b.high - turn);
}

Interval product(Type type, Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return within(type, low, high);
}

Interval on_naturals(const Row& row, Interval a, Interval b) {
  const Op op = row.op;
  if (op == Op::And) return {0, std::min(a.high, b.high)};
  if (op == Op::Div && b.low > 0) return {a.low / b.high, a.high / b.low};
  if (op == Op::Rem && b.low > 0) return a.high < b.low ? a : Interval{0, b.high - 1};
  if (b.high >= bit_width(row.type)) return whole_range(row.type);
  if (op == Op::Shr) return {a.low >> b.high, a.high >> b.low};
  if (op == Op::Shl) return within(row.type, Wide{a.low} << b.low, Wide{a.high} << b.high);
  return whole_range(row.type);
}

}  // namespace

Interval whole_range(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (type == Type::U32) return {0, std::numeric_limits<u32>::max()};
  if (type == Type::I32) return {std::numeric_limits<i32>::min(), std::numeric_limits<i32>::max()};
  return {type == Type::U64 ? 0 : std::numeric_limits<i64>::min(), std::numeric_limits<i64>::max()};
}

Interval interval_of(Type type, u64 bits) {
  const i64 number = sign_extended(type, bits);
  return is_float(type) || (type == Type::U64 && number < 0) ? whole_range(type) : Interval{number, number};
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval apply_to_intervals(const Row& row, Type operand_type, const std::array<Interval, 3>& operands) {
  const auto& [a, b, c] = operands;
  const Op op = row.op;
  if (is_float(operand_type) || is_float(row.type)) return whole_range(row.type);
  if (a.is_single() && b.is_single() && c.is_single()) {
    const auto bits = [&](Interval single) { return static_cast<u64>(single.low) & all_ones(operand_type); };
    return interval_of(row.type, evaluate(op, operand_type, row.type, bits(a), bits(b), bits(c)));
  }
  if (op == Op::Add) return sum(row.type, a, b);
  if (op == Op::Sub) return within(row.type, Wide{a.low} - b.high, Wide{a.high} - b.low);
  if (op == Op::Mul) return product(row.type, a, b);
  if (op == Op::Lt || op == Op::Ge) return op == Op::Lt ? less(a, b) : negated(less(a, b));
  if (op == Op::Gt || op == Op::Le) return op == Op::Gt ? less(b, a) : negated(less(b, a));
  if (op == Op::Eq || op == Op::Ne) return op == Op::Eq ? equal(a, b) : negated(equal(a, b));
  if (op == Op::Not) return negated(a);
  if (op == Op::Min || (op == Op::And && row.type == Type::Bool)) return smaller(a, b);
  if (op == Op::Max || (op == Op::Or && row.type == Type::Bool)) return larger(a, b);
  if (op == Op::Clamp) return smaller(larger(a, b), c);
  if (op == Op::Select) return a.is_single() ? (a.low != 0 ? b : c) : hull(b, c);
  if (op == Op::Convert && row.type != Type::Bool) return within(row.type, a.low, a.high);
  return a.low >= 0 && b.low >= 0 ? on_naturals(row, a, b) : whole_range(row.type);
}

}  // namespace lockstep
