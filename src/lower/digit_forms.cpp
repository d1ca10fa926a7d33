#include "lower/digit_forms.h"

#include <algorithm>
#include <bit>

#include "ir/evaluate.h"
#include "lower/counted_loops.h"

namespace lockstep::lower {
namespace {

constexpr u32 deepest_expression = 48;
constexpr u32 most_divisions = (digit::count - digit::first_quotient) / 2;

DigitForm only(u32 place) {
  DigitForm form;
  form.factors[place] = 1;
  return form;
}

}  // namespace

DigitForms::DigitForms(const Ssa& program, const Structure& structure)
    : program_(program),
      structure_(structure),
      edges_(assignments_by_variable(program)),
      values_{{Op::Const, Type::U32}, {Op::Const, Type::U32, 0, 0, 1}} {}

ValueId DigitForms::value(LaunchValue wanted) {
  const auto found = std::ranges::find(values_, wanted);
  if (found != values_.end()) return static_cast<ValueId>(found - values_.begin());
  is_full_ |= values_.size() == most_launch_values;
  if (is_full_) return 0;
  values_.push_back(wanted);
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId DigitForms::value(Op op, Type type, ValueId a, ValueId b) {
  if (op == Op::Add || op == Op::Sub || op == Op::Mul) type = Type::U32;
  if (info(op).is_commutative && a < b) std::swap(a, b);
  if (b == 0 && (op == Op::Add || op == Op::Sub)) return a;
  if (b <= 1 && op == Op::Mul) return b == 0 ? 0 : a;
  if (values_[a].op != Op::Const || values_[b].op != Op::Const) return value({op, type, a, b});
  const u64 bits = evaluate(op, type, type, values_[a].immediate, values_[b].immediate, 0);
  return value({Op::Const, Type::U32, 0, 0, static_cast<u32>(bits)});
}

std::optional<DigitForm> DigitForms::constant(u32 bits) {
  const DigitForm form{.base = value({Op::Const, Type::U32, 0, 0, bits})};
  return is_full_ ? std::nullopt : std::optional(form);
}

std::optional<DigitForm> DigitForms::combine(Op op, Type type, const std::optional<DigitForm>& a,
                                             const std::optional<DigitForm>& b) {
  if (!a || !b) return std::nullopt;
  const bool is_sum = op == Op::Add || op == Op::Sub;
  if (op == Op::Mul ? a->has_digits() && b->has_digits() : !is_sum && (a->has_digits() || b->has_digits()))
    return std::nullopt;
  DigitForm result{.base = value(op, type, a->base, b->base)};
  for (u32 i = 0; i < digit::count; ++i) {
    if (is_sum) result.factors[i] = value(op, type, a->factors[i], b->factors[i]);
    if (op == Op::Mul) {
      result.factors[i] =
          a->has_digits() ? value(op, type, a->factors[i], b->base) : value(op, type, a->base, b->factors[i]);
    }
  }
  return is_full_ ? std::nullopt : std::optional(result);
}

std::optional<DigitForm> DigitForms::iteration_of(RowId loop) const {
  u32 place = digit::outermost_loop;
  for (RowId outer = structure_.loop_around(loop); outer != no_row; outer = structure_.loop_around(outer)) {
    if (++place == digit::first_quotient) return std::nullopt;
  }
  return only(place);
}

RowId DigitForms::first_value(RowId counter) const {
  return program_.rows.operands[0][edges_[program_.rows.immediates[counter]].front()];
}

std::optional<DigitForm> DigitForms::of(RowId id, u32 depth) {
  if (const auto found = forms_.find(id); found != forms_.end()) return found->second;
  const bool is_hopeless = depth > deepest_expression || !is_integer(program_.rows.types[id]);
  const std::optional<DigitForm> form = is_hopeless ? std::nullopt : compute(id, depth + 1);
  return forms_[id] = is_full_ ? std::nullopt : form;
}

std::optional<DigitForm> DigitForms::compute(RowId id, u32 depth) {
  const Row row = program_.rows[id];
  const auto immediate = static_cast<u32>(row.immediate);
  if (row.op == Op::Const) return constant(immediate);
  if (row.op == Op::Scalar || row.op == Op::Len || row.op == Op::GroupCount)
    return DigitForm{.base = value({row.op, Type::U32, 0, 0, immediate})};
  if (info(row.op).group == OpGroup::Source) return of_id(row, digit::lane);
  if ((program_.rows.marks[id] & mark::counter) != 0) {
    const RowId loop = structure_.parent(id);
    if (counter_of(program_.rows, loop) != id) return std::nullopt;
    return combine(Op::Add, row.type, of(first_value(id), depth), iteration_of(loop));
  }
  if (info(row.op).group != OpGroup::Arithmetic) return std::nullopt;
  const std::optional<DigitForm> a = of(row.operands[0], depth);
  if (!a || row.op == Op::Convert || row.op == Op::Bitcast) return a;
  if (row.operand_count() != 2) return std::nullopt;
  const std::optional<DigitForm> b = of(row.operands[1], depth);
  if (row.op == Op::Add || row.op == Op::Sub || row.op == Op::Mul) return combine(row.op, row.type, a, b);
  // The low half of any other result depends on the operands' high halves.
  if (!b || b->has_digits() || size_of(row.type) != 4 || program_.operand_type(row) != row.type)
    return std::nullopt;
  if (row.op == Op::Shl) return combine(Op::Mul, row.type, a, combine(Op::Shl, Type::U32, constant(1), b));
  return a->has_digits() ? divide(row, *a, b) : combine(row.op, row.type, a, b);
}

// From `digit::subgroup` on, an id along x is divided by the lanes of a subgroup.
std::optional<DigitForm> DigitForms::of_id(const Row& row, u32 first_x_digit) {
  const Extent size = program_.workgroup;
  if (row.op == Op::Lane)
    return lanes_in_a_row(size) == subgroup_size ? std::optional(only(digit::lane)) : std::nullopt;
  const auto axis = static_cast<u32>(row.immediate);
  if (row.op == Op::GroupId) return only(digit::group_x + axis);
  const u32 unit = first_x_digit == digit::lane ? 1 : subgroup_size;
  std::optional<DigitForm> local = only(axis == 0 ? first_x_digit : digit::local_y + axis - 1);
  if (axis == 0 && unit == 1)
    local = combine(Op::Add, row.type, local,
                    combine(Op::Mul, row.type, only(digit::subgroup), constant(subgroup_size)));
  if (row.op == Op::LocalId) return local;
  return combine(Op::Add, row.type, local,
                 combine(Op::Mul, row.type, only(digit::group_x + axis), constant(size[axis] / unit)));
}

std::optional<DigitForm> DigitForms::divide(const Row& row, const DigitForm& a, std::optional<DigitForm> b) {
  const bool is_quotient = row.op == Op::Div || row.op == Op::Shr;
  if (!is_quotient && row.op != Op::Rem && row.op != Op::And) return std::nullopt;
  if (row.op == Op::Shr) b = combine(Op::Shl, Type::U32, constant(1), b);
  if (row.op == Op::And) b = combine(Op::Add, Type::U32, b, constant(1));
  if (!b) return std::nullopt;
  const LaunchValue divisor = values_[b->base];
  const bool is_constant = divisor.op == Op::Const;

  const Row id = program_.rows[row.operands[0]];
  if ((id.op == Op::LocalId || id.op == Op::GlobalId) && id.immediate == 0 && is_constant &&
      divisor.immediate == subgroup_size && lanes_in_a_row(program_.workgroup) == subgroup_size) {
    return is_quotient ? of_id(id, digit::subgroup) : only(digit::lane);
  }
  const Division division{a, b->base,
                          row.op == Op::And && !(is_constant && std::has_single_bit(divisor.immediate))};
  const auto number = static_cast<u32>(std::ranges::find(divisions_, division) - divisions_.begin());
  if (number == most_divisions) return std::nullopt;
  if (number == divisions_.size()) divisions_.push_back(division);
  return only(digit::first_quotient + 2 * number + (is_quotient ? 0 : 1));
}

}  // namespace lockstep::lower
