#include "lower/ranges.h"

#include <algorithm>

#include "lower/comparisons.h"
#include "lower/counted_loops.h"
#include "lower/op_ranges.h"

namespace lockstep::lower {
namespace {

using Prover = IntegerValues::Prover;

bool is_extreme(Op op) { return op == Op::Min || op == Op::Max || op == Op::Clamp; }
bool is_division(Op op) { return op == Op::Div || op == Op::Rem; }

/// A form that is not at least 0, for an inequality that has none.
constexpr LinearForm unprovable{-1};

}  // namespace

RangeAnalysis::RangeAnalysis(const Ssa& ssa)
    : program(ssa),
      structure(ssa.rows),
      values(ssa, facts),
      rows_(ssa.rows),
      edges_(assignments_by_variable(ssa)),
      edge_ranges_(ssa.symbols.size()),
      findings_(rows_.size()) {}

std::vector<RowFinding> RangeAnalysis::run() {
  choose_rows();
  for (RowId id = 0; id < rows_.size(); ++id) visit(id);
  return std::move(findings_);
}

void RangeAnalysis::choose_rows() {
  const auto choose = [&](RowId id) { findings_[id].is_analysed = !is_float(rows_.types[id]); };
  for (RowId id = rows_.size(); id-- > 0;) {
    const Row row = rows_[id];
    if (row.op == Op::If || is_access(row.op)) choose(row.operands[0]);
    if (is_division(row.op) && size_of(row.type) == 8) choose(id);
    if (!findings_[id].is_analysed) continue;
    for (std::size_t i = 0; i < row.operand_count(); ++i) choose(row.operands[i]);
    if ((rows_.marks[id] & mark::merge) == 0) continue;
    for (const RowId edge : edges_[row.symbol()]) findings_[edge].is_analysed = edge < id;
  }
}

void RangeAnalysis::visit(RowId id) {
  const Row row = rows_[id];
  RowFinding& finding = findings_[id];
  values.note_stability(id, is_counter(id) ? first_value(id) : no_row);
  if (is_access(row.op)) finding.is_in_bounds = is_in_bounds(row);
  if (is_access(row.op)) visit_access(id);
  if (finding.is_analysed) define(id, row);

  const bool ends_loop = row.op == Op::End && rows_.ops[structure.parent(id)] == Op::Loop;
  if (is_barrier(row.op) || row.op == Op::Loop || ends_loop) facts.drop_passing_facts();
  if (row.op == Op::Else || row.op == Op::End) facts.close_scope();
  if (opens_range(row.op) || row.op == Op::Else) facts.open_scope();
  if (row.op == Op::If) assume(id, true, false);
  if (row.op == Op::Else) assume(structure.parent(id), false, false);
  if (row.op == Op::End && !ends_loop) leave(id);
}

void RangeAnalysis::define(RowId id, const Row& row) {
  RowFinding& finding = findings_[id];
  if (row.op == Op::Declare || row.op == Op::Set) {
    if (!is_integer(rows_.types[row.operands[0]])) return;
    const Range range = values.range_of(row.operands[0]);
    edge_ranges_[row.symbol()] = hull(range, edge_ranges_[row.symbol()].value_or(range));
  } else if (is_integer_comparison(program, id)) {
    if (id > 0 && is_counter(id - 1)) return;  // Later passes look for a counter's test.
    const std::optional<bool> guess = guessed_outcome(id);
    if (has_outcome(row, true)) {
      finding.outcome = true;
    } else if (has_outcome(row, false)) {
      finding.outcome = false;
    } else if (guess && has_outcome(row, *guess, id)) {
      finding.outcome = guess;
    } else if (guess && may_go_either_way(id) && has_outcome(row, !*guess, id)) {
      finding.outcome = !*guess;
    } else {
      finding.fits_u32 = fits_u32(row);
    }
  } else if (is_integer(row.type) && (rows_.marks[id] & mark::merge) != 0) {
    define_phi(id, row.symbol());
  } else if (is_integer(row.type)) {
    if (is_extreme(row.op)) finding.same_as = chosen_operand(id, row);
    if (finding.same_as != no_row) return values.define_as(id, finding.same_as);
    finding.fits_u32 = (is_extreme(row.op) || is_division(row.op)) && fits_u32(row);
    values.define(id, prover_for(id, Purpose::NoWrap));
  }
}

// A region may hold the counter of a loop that it is only a part of.
bool RangeAnalysis::is_counter(RowId id) const {
  const RowId loop = structure.parent(id);
  return (rows_.marks[id] & mark::counter) != 0 && loop != no_row && rows_.ops[loop] == Op::Loop &&
         rows_.ops[id + 1] == Op::Ge && rows_.operands[0][id + 1] == id;
}

RowId RangeAnalysis::first_value(RowId phi) const {
  return rows_.operands[0][edges_[rows_.immediates[phi]].front()];
}

void RangeAnalysis::define_phi(RowId id, SymbolId variable) {
  const Range whole = Range::of(rows_.types[id]);
  if (!is_counter(id)) {
    values.define_within(id, edges_[variable].back() < id ? edge_ranges_[variable].value_or(whole) : whole);
    return;
  }
  const LinearForm first = values.exact(first_value(id));
  const UnknownId counter = values.define_within(id, {facts.range_of(first).low, whole.high});
  if (const auto advance = LinearForm::of(counter).plus(-1, first)) values.assume_for_later(*advance);
  counters[counter] = {first, values.exact(rows_.operands[1][id + 1]).plus(-1)};
}

Prover RangeAnalysis::prover_for(RowId guess, Purpose purpose) {
  return [this, guess, purpose](const LinearForm& form) {
    return facts.proves(form) || (guess != no_row && suppose(form, guess, purpose));
  };
}

/// Forms that are all at least 0 just if the comparison holds.
std::vector<LinearForm> RangeAnalysis::inequalities(RowId smaller, RowId larger, bool is_strict,
                                                    RowId guess) {
  const Prover prover = prover_for(guess, Purpose::NoWrap);
  const Type type = rows_.types[smaller];
  const Wide turn = Wide{1} << bit_width(type);
  // A natural number that was made signed is above another only if it has not wrapped.
  const LinearForm& natural = values.modulo_width(larger);
  if (is_signed(type) && Range{0, turn - 1}.contains(facts.range_of(natural))) {
    const LinearForm least = values.exact(smaller, prover).plus(is_strict ? 1 : 0);
    if (facts.range_of(least).low >= 0 && facts.range_of(natural).high >= turn / 2)
      return {natural.plus(-1, least).value_or(unprovable),
              LinearForm{turn / 2 - 1}.plus(-1, natural).value_or(unprovable)};
  }
  const LinearForm limit = values.exact(larger, prover).plus(is_strict ? -1 : 0);
  // One unsigned comparison tests both ends of a range, since a negative number wraps to above the limit.
  const LinearForm& form = values.modulo_width(smaller);
  const Range range = facts.range_of(form);
  if (!is_signed(type) && range.low < 0 && range.high < turn && range.low + turn > facts.range_of(limit).high)
    return {form, limit.plus(-1, form).value_or(unprovable)};
  return {limit.plus(-1, values.exact(smaller, prover)).value_or(unprovable)};
}

bool RangeAnalysis::is_below(RowId smaller, RowId larger, bool is_strict, RowId guess) {
  return std::ranges::all_of(inequalities(smaller, larger, is_strict, guess),
                             prover_for(guess, Purpose::Order));
}

bool RangeAnalysis::has_outcome(const Row& comparison, bool outcome, RowId guess) {
  const auto [a, b, unused] = comparison.operands;
  if (comparison.op != Op::Eq && comparison.op != Op::Ne) {
    const Comparison order = as_order(comparison, outcome);
    return is_below(order.smaller, order.larger, order.is_strict, guess);
  }
  if ((comparison.op == Op::Eq) == outcome) return is_below(a, b, false) && is_below(b, a, false);
  return is_below(a, b, true, guess) || is_below(b, a, true, guess);
}

RowId RangeAnalysis::chosen_operand(RowId id, const Row& row) {
  const auto [a, b, c] = row.operands;
  for (const RowId guess : {no_row, id}) {
    if (row.op == Op::Clamp) {
      if (is_below(b, a, false, guess) && is_below(a, c, false, guess)) return a;
    } else if (is_below(a, b, false, guess)) {
      return row.op == Op::Min ? a : b;
    } else if (is_below(b, a, false, guess)) {
      return row.op == Op::Min ? b : a;
    }
  }
  return no_row;
}

bool RangeAnalysis::fits_u32(const Row& row) {
  if (size_of(rows_.types[row.operands[0]]) != 8) return false;
  // A quotient by 0 has all 64 bits set.
  if (row.op == Op::Div && values.range_of(row.operands[1]).low <= 0) return false;
  return std::ranges::all_of(std::span(row.operands).first(row.operand_count()), [&](RowId operand) {
    const LinearForm value = values.exact(operand);
    return facts.proves(value) &&
           facts.proves(LinearForm{Range::of(Type::U32).high}.plus(-1, value).value_or(unprovable));
  });
}

void RangeAnalysis::leave(RowId end) {
  const RowId opener = structure.parent(end);
  const RowId else_row = structure.else_of(opener);
  if (is_jump(rows_.ops[std::min(else_row, end) - 1])) assume(opener, false, true);
  if (else_row != no_row && is_jump(rows_.ops[end - 1])) assume(opener, true, true);
}

void RangeAnalysis::assume(RowId if_row, bool outcome, bool outlives_if) {
  for (const auto [id, is_true] : implied_outcomes(program, rows_.operands[0][if_row], outcome).all) {
    if (!is_integer_comparison(program, id)) continue;
    for (const LinearForm& form : consequences(rows_[id], is_true))
      outlives_if ? values.assume_for_later(form) : facts.assume(form);
  }
}

std::vector<LinearForm> RangeAnalysis::consequences(const Row& comparison, bool outcome) {
  const auto [a, b, unused] = comparison.operands;
  if (comparison.op == Op::Eq || comparison.op == Op::Ne) {
    if ((comparison.op == Op::Eq) == outcome) {
      const LinearForm left = values.exact(a);
      const LinearForm right = values.exact(b);
      return {left.plus(-1, right).value_or(unprovable), right.plus(-1, left).value_or(unprovable)};
    }
    if (is_below(a, b, false)) return inequalities(a, b, true);
    return is_below(b, a, false) ? inequalities(b, a, true) : std::vector<LinearForm>();
  }
  const auto [smaller, larger, is_strict] = as_order(comparison, outcome);
  std::vector<LinearForm> forms = inequalities(smaller, larger, is_strict);
  if (const auto steps = as_stepped_count(program, larger); steps && steps->is_exact && is_strict) {
    const std::optional<u64> stride = program.constant(steps->stride);
    std::optional<LinearForm> room = values.exact(steps->high).plus(-1).plus(-1, values.exact(steps->low));
    if (room && stride) room = room->plus(-Wide{*stride}, values.exact(smaller));
    if (room && stride) forms.push_back(*room);
  }
  // `sub_sat(len(a), start) >= span` is how a kernel asks, without wrapping, whether a whole tile is there.
  const Row difference = rows_[larger];
  if (difference.op != Op::SubSat || is_signed(difference.type)) return forms;
  const LinearForm span = values.exact(smaller).plus(is_strict ? 1 : 0);
  const auto room = values.exact(difference.operands[0]).plus(-1, values.exact(difference.operands[1]));
  if (room && facts.range_of(span).low > 0) forms.push_back(room->plus(-1, span).value_or(unprovable));
  return forms;
}

bool RangeAnalysis::is_in_bounds(const Row& access) {
  const u32 words = access.op == Op::LoadWide ? size_of(access.type) : 1;
  const ArrayParameter* array = program.signature ? program.signature->array(access.symbol()) : nullptr;
  if (array != nullptr && is_element_of(*array, access.operands[0], words)) return true;
  const LinearForm last_start = values.parameter(Op::Len, access.symbol()).plus(-Wide{words});
  return facts.proves(last_start.plus(-1, values.exact(access.operands[0])).value_or(unprovable));
}

/// Whether the index is written as `element_position` writes it, from indices that are inside their axes. The
/// runtime refuses a shape that reaches past its buffer.
bool RangeAnalysis::is_element_of(const ArrayParameter& array, RowId index, u32 words) {
  const u32 element_words = array.element.bytes() / size_of(program.symbols[array.buffer].type);
  Wide end_in_element = words;
  if (element_words > 1) {
    for (; rows_.ops[index] == Op::Add && end_in_element <= element_words; index = rows_.operands[0][index])
      end_in_element += std::max<Wide>(values.range_of(rows_.operands[1][index]).high, 1);
    if (rows_.ops[index] != Op::Mul || program.constant(rows_.operands[1][index]) != element_words)
      return false;
    index = rows_.operands[0][index];
  }
  if (end_in_element > element_words) return false;

  const auto without_factor = [&](RowId product, SymbolId factor) {
    if (rows_.ops[product] != Op::Mul) return no_row;
    const Row right = rows_[rows_.operands[1][product]];
    return right.op == Op::Scalar && right.symbol() == factor ? rows_.operands[0][product] : no_row;
  };
  for (std::size_t axis = array.extents.size(); axis-- > 0;) {
    RowId on_axis = index;
    if (axis > 0) {
      if (rows_.ops[index] != Op::Add) return false;
      on_axis = rows_.operands[1][index];
      index = rows_.operands[0][index];
      if (array.strides.empty()) index = without_factor(index, array.extents[axis]);
    }
    if (!array.strides.empty()) on_axis = without_factor(on_axis, array.strides[axis]);
    if (index == no_row || on_axis == no_row) return false;
    const LinearForm last = values.parameter(Op::Scalar, array.extents[axis]).plus(-1);
    if (!facts.proves(last.plus(-1, values.exact(on_axis)).value_or(unprovable))) return false;
  }
  return true;
}

}  // namespace lockstep::lower
