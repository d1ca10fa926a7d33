#include "lower/op_ranges.h"

#include <algorithm>
#include <bit>

#include "ir/shapes.h"

namespace lockstep::lower {
namespace {

using Found = std::optional<Range>;

Range smaller(Range a, Range b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Range larger(Range a, Range b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }

Found product(Range a, Range b) {
  if (!Range::of(Type::I64).contains(hull(a, b))) return std::nullopt;
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Range{low, high};
}

Found on_naturals(const Row& row, Range a, Range b) {
  const Op op = row.op;
  const bool is_plain_shift = b.high < bit_width(row.type);
  if (op == Op::Div && b.low > 0) return Range{a.low / b.high, a.high / b.low};
  if (op == Op::Rem) return Range{0, std::min(a.high, std::max<Wide>(b.high, 1) - 1)};
  if (op == Op::And) return Range{0, std::min(a.high, b.high)};
  if (op == Op::Or || op == Op::Xor)
    return Range{0, (Wide{1} << std::bit_width(static_cast<u64>(std::max(a.high, b.high)))) - 1};
  if (op == Op::Shl && is_plain_shift) return Range{a.low << b.low, a.high << b.high};
  if (op == Op::Shr) return Range{0, is_plain_shift ? a.high >> b.low : a.high};
  return std::nullopt;
}

Found arithmetic(const Row& row, Type type, const std::array<Range, 3>& operands) {
  const auto& [a, b, c] = operands;
  const Op op = row.op;
  if (op == Op::Popcount || op == Op::Clz || op == Op::Ctz) return Range{0, bit_width(type)};
  if (type == Type::Bool) return Range{0, 1};
  if (op == Op::Select) return hull(b, c);
  if (is_float(type) || row.operand_count() == 1) return std::nullopt;
  if (op == Op::Min) return smaller(a, b);
  if (op == Op::Max) return larger(a, b);
  if (op == Op::Clamp) return smaller(larger(a, b), c);
  if (op == Op::Add) return Range{a.low + b.low, a.high + b.high};
  if (op == Op::Sub) return Range{a.low - b.high, a.high - b.low};
  if (op == Op::Mul) return product(a, b);
  if (a.low >= 0 && b.low >= 0) return on_naturals(row, a, b);
  if (op == Op::And && (a.low >= 0 || b.low >= 0)) return Range{0, a.low >= 0 ? a.high : b.high};
  return std::nullopt;
}

Found find_range(const ProgramData& program, const Row& row, const std::array<Range, 3>& operands) {
  const u32 invocations = program.workgroup_invocations();
  if (row.op == Op::Lane) return Range{0, std::min(subgroup_size, invocations) - 1};
  if (row.op == Op::LocalId)
    return Range{0, (row.immediate == linear_axis ? invocations : program.workgroup[row.immediate]) - 1};
  if (row.op == Op::Load) return Range::of(program.symbols[row.symbol()].type);
  if (info(row.op).group != OpGroup::Arithmetic) return std::nullopt;
  return arithmetic(row, program.operand_type(row), operands);
}

}  // namespace

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range range_of_result(const ProgramData& program, const Row& row, const std::array<Range, 3>& operands) {
  const Range whole = Range::of(row.type);
  const Found found = find_range(program, row, operands);
  return found && whole.contains(*found) ? *found : whole;
}

}  // namespace lockstep::lower
