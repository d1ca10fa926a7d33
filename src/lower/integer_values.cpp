#include "lower/integer_values.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "lower/op_ranges.h"

namespace lockstep::lower {
namespace {

constexpr u32 deepest_sum = 3;

std::optional<LinearForm> product(const LinearForm& a, const LinearForm& b) {
  if (!a.is_constant() && !b.is_constant()) return std::nullopt;
  return a.is_constant() ? LinearForm{}.plus(a.constant, b) : LinearForm{}.plus(b.constant, a);
}

std::optional<LinearForm> combined(Op op, const LinearForm& a, const LinearForm& b) {
  if (op == Op::Add || op == Op::Sub) return a.plus(op == Op::Add ? 1 : -1, b);
  return op == Op::Mul ? product(a, b) : std::nullopt;
}

/// With the constant that is nearest to 0, so that adding all ones is taking 1 away.
LinearForm reduced(LinearForm form, Type type) {
  const auto bits = static_cast<u64>(form.constant);
  form.constant = size_of(type) == 4 ? static_cast<i32>(bits) : static_cast<i64>(bits);
  return form;
}

}  // namespace

IntegerValues::IntegerValues(const ProgramData& program, Inequalities& facts)
    : program_(program),
      facts_(facts),
      may_be_rebuilt_(
          std::ranges::any_of(program.rows.ops, [](Op op) { return is_barrier(op) || is_loop(op); })),
      forms_(program.rows.size()),
      is_stable_(program.rows.size(), true) {}

void IntegerValues::note_stability(RowId id, RowId also) {
  if (!may_be_rebuilt_) return;
  const Row row = program_.rows[id];
  const bool is_load = row.op == Op::Load || row.op == Op::LoadWide;
  const bool is_pure =
      info(row.op).is_pure || row.op == Op::FirstLane || (is_load && program_.symbol_of(id).is_read_only());
  is_stable_[id] = also != no_row
                       ? is_stable_[also]
                       : is_pure && std::ranges::all_of(std::span(row.operands).first(row.operand_count()),
                                                        [&](RowId operand) { return is_stable_[operand]; });
}

UnknownId IntegerValues::add_unknown(RowId id, Type type) {
  unknowns_.push_back({id, id == no_row || is_stable_[id]});
  return facts_.add_unknown(Range::of(type));
}

UnknownId IntegerValues::define_within(RowId id, Range range) {
  const UnknownId unknown = add_unknown(id, program_.rows.types[id]);
  facts_.narrow(unknown, range);
  forms_[id] = LinearForm::of(unknown);
  return unknown;
}

void IntegerValues::assume_for_later(const LinearForm& nonnegative) {
  LinearForm stable = nonnegative;
  for (const auto [unknown, factor] : nonnegative.terms()) {
    if (unknowns_[unknown].is_stable) continue;
    const Range range = facts_.range_of(unknown);
    const Wide limit = factor > 0 ? range.high : range.low;
    const std::optional<LinearForm> weaker = stable.plus(-factor, LinearForm::of(unknown).plus(-limit));
    if (!weaker) return;
    stable = *weaker;
  }
  facts_.assume(stable);
  if (stable != nonnegative) facts_.assume_in_passing(nonnegative);
}

std::optional<LinearForm> IntegerValues::without_wrap(const LinearForm& form, Type type,
                                                      const Prover& prover) const {
  const Range whole = Range::of(type);
  const Range range = facts_.range_of(form);
  const Wide turns = (range.low - whole.low) >> bit_width(type) << bit_width(type);
  if (range.high - turns <= whole.high) return form.plus(-turns);
  const auto holds = [&](const LinearForm& goal) { return prover ? prover(goal) : facts_.proves(goal); };
  const std::optional<LinearForm> room = LinearForm{whole.high}.plus(-1, form);
  return room && holds(form.plus(-whole.low)) && holds(*room) ? std::optional(form) : std::nullopt;
}

LinearForm IntegerValues::exact(RowId id, const Prover& prover, u32 depth) {
  const Type type = program_.rows.types[id];
  if (const std::optional<LinearForm> form = without_wrap(forms_[id], type, prover)) return *form;
  // In `start + offset`, the start may have wrapped and yet be known to leave room for the offset.
  const Row row = program_.rows[id];
  if ((row.op == Op::Add || row.op == Op::Sub) && depth < deepest_sum) {
    const LinearForm left = exact(row.operands[0], nullptr, depth + 1);
    std::optional<LinearForm> sum = combined(row.op, left, exact(row.operands[1], nullptr, depth + 1));
    if (sum) sum = without_wrap(*sum, type, nullptr);
    if (sum) return *sum;
  }
  const auto [entry, is_new] = wrapped_.try_emplace({type, forms_[id]});
  if (is_new) entry->second = add_unknown(id, type);
  return LinearForm::of(entry->second);
}

// The host computes a size exactly, and refuses the launch unless it is a `u32`.
std::optional<LinearForm> IntegerValues::size_form(const SizeExpression& size) {
  std::vector<LinearForm> forms;
  for (const Row& row : size) {
    std::optional<LinearForm> form;
    if (!is_integer(row.type)) return std::nullopt;
    if (row.op == Op::Const) {
      form = LinearForm{is_signed(row.type) ? Wide{sign_extended(row.type, row.immediate)} : row.immediate};
    } else if (row.op == Op::Len || row.op == Op::Scalar) {
      form = parameter(row.op, row.symbol());
    } else if (row.op == Op::Convert) {
      form = forms[row.operands[0]];
    } else if (row.operand_count() == 2) {
      form = combined(row.op, forms[row.operands[0]], forms[row.operands[1]]);
    }
    if (!form) return std::nullopt;
    forms.push_back(*form);
  }
  return forms.empty() ? std::nullopt : std::optional(forms.back());
}

// A size names only parameters before it, which bounds the recursion.
LinearForm IntegerValues::parameter(Op op, SymbolId symbol) {
  const Symbol& declared = program_.symbols[symbol];
  if (declared.is_array()) return {declared.length};
  if (const auto found = parameters_.find({op, symbol}); found != parameters_.end()) return found->second;
  LinearForm& form = parameters_[{op, symbol}];
  form = LinearForm::of(add_unknown(no_row, op == Op::Len ? Type::U32 : declared.type));
  if (const std::optional<LinearForm> computed = size_form(declared.size)) {
    form = *computed;
    facts_.assume(form);
    if (const auto room = LinearForm{Range::of(Type::U32).high}.plus(-1, form)) facts_.assume(*room);
  }
  return form;
}

std::optional<LinearForm> IntegerValues::linear(const Row& row, const Prover& prover) {
  if (row.op == Op::Const) return LinearForm{row.immediate};
  if (info(row.op).group != OpGroup::Arithmetic) return std::nullopt;
  const Type type = program_.operand_type(row);
  if (!is_integer(type) || row.op == Op::Select) return std::nullopt;
  const LinearForm& a = forms_[row.operands[0]];
  if (row.op == Op::Convert || row.op == Op::Bitcast)
    return size_of(row.type) > size_of(type) ? exact(row.operands[0], prover) : a;
  if (row.op == Op::Neg) return LinearForm{}.plus(-1, a);
  if (row.operand_count() != 2) return std::nullopt;
  const LinearForm& b = forms_[row.operands[1]];
  if (row.op != Op::Shl) return combined(row.op, a, b);
  return b.is_constant() ? LinearForm{}.plus(Wide{1} << (b.constant & (bit_width(type) - 1)), a)
                         : std::nullopt;
}

void IntegerValues::define(RowId id, const Prover& prover) {
  const Row row = program_.rows[id];
  if (row.op == Op::Len || row.op == Op::Scalar) {
    forms_[id] = parameter(row.op, row.symbol());
    if (forms_[id].size == 1 && program_.symbol_of(id).size.empty())
      unknowns_[forms_[id].slots[0].unknown].row = id;
    return;
  }
  const std::optional<LinearForm> form = linear(row, prover);
  if (!form) return define_unknown(id, row);
  forms_[id] = reduced(*form, row.type);
  if (is_stable_[id]) return;

  const std::optional<LinearForm> value = without_wrap(forms_[id], row.type, nullptr);
  const LinearForm own =
      LinearForm::of(define_within(id, value ? facts_.range_of(*value) : Range::of(row.type)));
  if (!value) return;
  for (const auto& excess : {value->plus(-1, own), own.plus(-1, *value)}) {
    if (excess) facts_.assume_in_passing(*excess);
  }
}

void IntegerValues::define_unknown(RowId id, const Row& row) {
  std::vector<LinearForm> operands;
  std::array<Range, 3> ranges{};
  bool is_shared = is_stable_[id] &&
                   (info(row.op).is_pure || (is_access(row.op) && program_.symbol_of(id).is_read_only()));
  for (std::size_t i = 0; i < row.operand_count(); ++i) {
    const bool is_known = is_integer(program_.rows.types[row.operands[i]]);
    is_shared &= is_known;
    if (is_known) ranges[i] = facts_.range_of(operands.emplace_back(exact(row.operands[i])));
  }
  UnknownId unknown = 0;
  if (is_shared) {
    // The types of the operands matter too, as in `clz`.
    const u64 detail = info(row.op).group == OpGroup::Arithmetic
                           ? static_cast<u64>(program_.operand_type(row))
                           : row.immediate;
    const auto [entry, is_new] = computed_.try_emplace({row.op, row.type, detail, std::move(operands)});
    if (is_new) entry->second = add_unknown(id, row.type);
    unknown = entry->second;
  } else {
    unknown = add_unknown(id, row.type);
  }
  facts_.narrow(unknown, range_of_result(program_, row, ranges));
  forms_[id] = LinearForm::of(unknown);
  assume_limits(row, forms_[id]);
}

void IntegerValues::assume_limits(const Row& row, const LinearForm& result) {
  const auto assume_at_most = [&](RowId limit, Wide gap) {
    const std::optional<LinearForm> room = exact(limit).plus(-gap).plus(-1, result);
    if (room) is_stable_[limit] ? facts_.assume(*room) : facts_.assume_in_passing(*room);
  };
  if (row.op == Op::Min) assume_at_most(row.operands[0], 0);
  if (row.op == Op::Min || row.op == Op::Clamp) assume_at_most(row.operands[row.operand_count() - 1], 0);
  if (row.op == Op::Rem && range_of(row.operands[1]).low > 0) assume_at_most(row.operands[1], 1);
  if (row.op == Op::SubSat && !is_signed(row.type)) assume_at_most(row.operands[0], 0);
}

}  // namespace lockstep::lower
