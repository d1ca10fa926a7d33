#include "ir/shape_rules.h"

#include <algorithm>
#include <bit>

namespace lockstep {
namespace {

constexpr Shape varying;
constexpr u8 all_bits = 64;

u8 zero_bits_of(u64 bits) { return static_cast<u8>(std::countr_zero(bits)); }
u8 add_zero_bits(u32 a, u32 b) { return static_cast<u8>(std::min<u32>(a + b, all_bits)); }
Shape uniform(Scope scope) { return {scope}; }

}  // namespace

Shape meet(const Shape& a, const Shape& b) {
  if (a.is_varying() || b.is_varying() || a.stride != b.stride) return varying;
  return {std::max(a.scope, b.scope), std::min(a.zero_bits, b.zero_bits), a.stride};
}

Shape ShapeRules::shape_of(const Row& row, const std::vector<Shape>& shapes) const {
  const OpGroup group = info(row.op).group;
  if (group == OpGroup::Source) return source(row);
  if (group == OpGroup::Arithmetic) return arithmetic(row, shapes);
  if (lanes_ == unordered && !(is_access(row.op) && program_.symbols[row.symbol()].is_read_only()))
    return varying;
  if (row.op == Op::Load || row.op == Op::LoadWide) {
    const SymbolKind kind = program_.symbols[row.symbol()].kind;
    if (kind == SymbolKind::Local) return varying;
    const Scope widest = kind == SymbolKind::Shared ? Scope::Workgroup : Scope::Grid;
    return uniform(std::max(widest, shapes[row.operands[0]].uniform_scope()));
  }
  if (row.op == Op::Shuffle) return shapes[row.operands[1]].is_uniform() ? uniform(Scope::Lanes) : varying;
  if (group == OpGroup::Subgroup && row.op != Op::SubgroupPrefixAdd) return uniform(Scope::Lanes);
  return varying;
}

Shape ShapeRules::source(const Row& row) const {
  if (row.op == Op::Const) return {Scope::Grid, zero_bits_of(row.immediate)};
  if (row.op == Op::GroupId) return uniform(Scope::Workgroup);
  if (row.op == Op::Lane) return local_id(linear_axis);
  if (row.op == Op::LocalId) return local_id(row.immediate);
  if (row.op != Op::GlobalId) return uniform(Scope::Grid);
  const Shape local = local_id(row.immediate);
  return meet(local, {Scope::Workgroup, zero_bits_of(program_.workgroup[row.immediate]), local.stride});
}

Shape ShapeRules::local_id(u64 axis) const {
  const Extent size = program_.workgroup;
  if (axis != linear_axis && size[axis] == 1) return {Scope::Grid, all_bits};
  if (lanes_ == unordered) return varying;
  if (lanes_ == 0) return axis == 0 ? Shape{Scope::Grid, all_bits, 1} : varying;

  const Shape consecutive{Scope::Lanes, zero_bits_of(lanes_), 1};
  if (axis == linear_axis) return consecutive;
  const bool within_one_row = size.x % lanes_ == 0 || size.y * size.z == 1;
  if (!within_one_row) return varying;
  return axis == 0 ? consecutive : uniform(Scope::Lanes);
}

Shape ShapeRules::arithmetic(const Row& row, const std::vector<Shape>& shapes) const {
  Scope scope = Scope::Grid;
  bool any_stride = false;
  for (std::size_t i = 0; i < row.operand_count(); ++i) {
    scope = std::max(scope, shapes[row.operands[i]].scope);
    any_stride |= shapes[row.operands[i]].stride != 0;
  }
  if (scope == Scope::Invocation) return varying;
  const Type type = program_.operand_type(row);
  if (!is_integer(type) || is_float(row.type)) return any_stride ? varying : uniform(scope);

  const Shape& a = shapes[row.operands[0]];
  const Shape& b = row.operand_count() > 1 ? shapes[row.operands[1]] : a;
  const auto linear = [&](u8 zero_bits, u64 stride) {
    return Shape{scope, zero_bits, stride & all_ones(row.type)};
  };
  const u8 common_zeros = std::min(a.zero_bits, b.zero_bits);
  const std::optional<u64> left = program_.constant(row.operands[0]);
  const std::optional<u64> right = program_.constant(row.operands[row.operand_count() > 1 ? 1 : 0]);

  if (row.op == Op::Add) return linear(common_zeros, a.stride + b.stride);
  if (row.op == Op::Sub) return linear(common_zeros, a.stride - b.stride);
  if (row.op == Op::Neg) return linear(a.zero_bits, -a.stride);
  if (row.op == Op::Mul && (left || right || !any_stride)) {
    return linear(add_zero_bits(a.zero_bits, b.zero_bits),
                  a.stride * right.value_or(0) + b.stride * left.value_or(0));
  }
  if (row.op == Op::Shl && right) {
    const u32 count = *right % bit_width(type);
    return linear(add_zero_bits(a.zero_bits, count), a.stride << count);
  }
  if (row.op == Op::Select) return meet(meet(b, shapes[row.operands[2]]), {scope, all_bits, b.stride});
  if ((row.op == Op::Convert || row.op == Op::Bitcast) && is_integer(row.type)) {
    const bool cannot_wrap = size_of(row.type) <= size_of(type) || position_bits(a);
    return cannot_wrap ? linear(a.zero_bits, a.stride) : varying;
  }
  if (!any_stride) return row.op == Op::And ? linear(std::max(a.zero_bits, b.zero_bits), 0) : uniform(scope);
  if (is_signed(type) || row.operand_count() != 2) return varying;
  Shape result = low_bits_rule(row, a, b);
  result.scope = std::max(result.scope, scope);
  return result;
}

// Where the position only fills zero bits of the base, as in `lid.x / 32` or `gid.x & 31`.
Shape ShapeRules::low_bits_rule(const Row& row, const Shape& a, const Shape& b) const {
  const std::optional<u32> bits = position_bits(a);
  if (!bits || b.stride != 0) return varying;
  const Shape same_for_all = uniform(Scope::Grid);
  if ((row.op == Op::Lt || row.op == Op::Ge) && b.zero_bits >= *bits) return same_for_all;
  if (row.op == Op::Or && b.zero_bits >= *bits)
    return {a.scope, std::min(a.zero_bits, b.zero_bits), a.stride};

  const std::optional<u64> constant = program_.constant(row.operands[1]);
  if (!constant) return varying;
  const u64 low_mask = (u64{1} << *bits) - 1;
  const bool is_multiple = *constant != 0 && (*constant & low_mask) == 0;
  if (row.op == Op::Shr && *constant % bit_width(row.type) >= *bits) return same_for_all;
  if ((row.op == Op::Div || row.op == Op::And) && is_multiple) return same_for_all;
  if (row.op == Op::Rem && is_multiple) return {a.scope, std::min(a.zero_bits, b.zero_bits), a.stride};
  if (row.op == Op::And && (*constant & low_mask) == low_mask) return a;
  return varying;
}

// How many low bits `stride * position` takes, if adding it to the base never carries.
std::optional<u32> ShapeRules::position_bits(const Shape& shape) const {
  constexpr u64 largest_stride = 1 << 16;
  if (shape.stride > largest_stride) return std::nullopt;
  const u32 positions = lanes_ == 0 ? program_.workgroup.x : lanes_;
  const auto bits = static_cast<u32>(std::bit_width(shape.stride * (positions - 1)));
  return bits <= shape.zero_bits ? std::optional(bits) : std::nullopt;
}

}  // namespace lockstep
