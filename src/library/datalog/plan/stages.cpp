#include "library/datalog/plan/stages.h"

#include <algorithm>

#include "library/datalog/plan/packing.h"

namespace lockstep::datalog {
namespace {

using End = Stage::End;
using enum Function;

/// A stage that has used more is ended, so that the next step has room.
constexpr u32 comfortable_registers = 400;
/// Making packed frames distinct also merges their masks, so it pays at this much less fan-out.
constexpr double gain_of_merged_masks = 4;

class StageWriter final : StageBuilder {
 public:
  StageWriter(const Rule& rule, const std::vector<Step>& order, Forms& forms, const SourceLocation& location)
      : StageBuilder(rule, order, location),
        rule_(rule),
        order_(order),
        forms_(forms),
        is_ignored_(ignored_variables(rule)) {}

  std::vector<Stage> run(double distinct_fan_out) {
    for (; now_ < order_.size(); ++now_) {
      const Step& step = order_[now_];
      if (stage().code.registers > comfortable_registers) pass_frames_on(now_);
      retire_masks();
      const double gain = packed_variables().empty() ? 1 : gain_of_merged_masks;
      if (step.fan_out > 1 && step.fan_out * gain >= distinct_fan_out && may_have_equal_frames())
        make_frames_distinct();
      if (!step.is_scan && step.fan_out >= 2) unpack_before_last_join();
      if (step.is_scan) {
        scan(rule_.atoms[step.index]);
      } else if (step.span) {
        join_sorted(rule_.atoms[step.index], *step.span);
      } else if (step.form == Step::Form::Atom) {
        join(rule_.atoms[step.index]);
      } else if (step.form == Step::Form::Aggregate) {
        aggregate(step.index);
      } else {
        operate(step.index);
      }
    }
    retire_masks();
    write_head();
    return std::move(finished());
  }

 private:
  std::vector<Term> packed_variables() const {
    std::vector<Term> packed = live_from(none);
    std::erase_if(packed, [&](const Term& term) { return !is_packed(term); });
    return packed;
  }

  void weigh(u32 factor) {
    if (rule_.matches != Rule::Matches::Weighed) return;
    const u32 product = has_value(weight()) ? on_words(Multiply, register_of(weight()), factor) : factor;
    forget(weight());
    unify(weight(), product);
  }

  /// Drops the packed variables that are not used again.
  void retire_masks() {
    for (const Term& term : packed_variables()) {
      if (last_use(term) >= now_) continue;
      if (rule_.matches == Rule::Matches::Listed) unpack(term);
      if (rule_.matches == Rule::Matches::Weighed) weigh(on_words(CountBits, mask_of(term)));
      forget(term);
    }
  }

  /// Makes a frame for each value of a packed variable.
  void unpack(const Term& term) {
    if (!is_packed(term)) return;
    const Registers parts = {register_of(term), mask_of(term)};
    forget(term);
    const u32 matches = line_up({constant(0), on_words(CountBits, parts[1])});
    const u32 width = fan_out(matches, parts, now_, 0);
    unify(term, on_words(BlockMember, 0, on_words(NthBit, 1, width)));
  }

  /// Unpacks all terms but that of one column.
  void unpack(const std::vector<Term>& terms, u32 but = none) {
    for (u32 column = 0; column < terms.size(); ++column) {
      if (column != but) unpack(terms[column]);
    }
  }

  /// What the head needs one by one is better unpacked before the frames multiply for the last time. Each
  /// frame's matches then go to one row of the head's matrix.
  void unpack_before_last_join() {
    if (std::any_of(order_.begin() + now_ + 1, order_.end(),
                    [](const Step& step) { return step.fan_out > 1; }))
      return;
    std::vector<bool> is_used(rule_.variable_count);
    for (u32 i = now_; i < order_.size(); ++i)
      for_each_variable(rule_, order_[i], [&](Variable one) { is_used[one] = true; });
    for (u32 column = 0; column < rule_.head.terms.size(); ++column) {
      const Term& term = rule_.head.terms[column];
      if (column != packed_in_head() && is_packed(term) && !is_used[term.value]) unpack(term);
    }
  }

  u32 packed_in_head() const {
    return rule_.head.relation == none ? none : forms_.packed_column(rule_.head.relation);
  }

  /// Starts a stage for the matches whose start and number are in two registers. Gives its frames' width.
  u32 fan_out(u32 matches, const Registers& leading, u32 first_step, u32 match_width) {
    stage().code.words[code_word::FanOut] = matches;
    const u32 frame_width = end_stage(End::Join, leading, first_step, static_cast<u32>(leading.size()));
    begin_stage(frame_width, match_width);
    return frame_width;
  }

  bool may_have_equal_frames() const {
    return rule_.matches == Rule::Matches::Any &&
           std::ranges::any_of(enumerated_, [&](const Term& one) { return last_use(one) < now_; });
  }

  /// A matrix has one packed column. The variable that is needed last keeps it.
  void make_frames_distinct() {
    std::vector<Term> packed = packed_variables();
    if (!packed.empty()) {
      if (!forms_.can_pack(live_from(now_))) return;
      const u32 column = packed_in_head();
      const auto rank = [&](const Term& term) {
        return std::pair(column != none && occurrences({rule_.head.terms[column]}, term) == 1,
                         -i64{last_use(term)});
      };
      packed.erase(std::ranges::max_element(packed, {}, rank));
      unpack(packed);
    }
    begin_stage(0, end_stage(End::Distinct, {}, now_));
    enumerated_ = finished().back().live;
  }

  /// Unifies the terms with the columns of a match. If one is `packed`, its mask follows them.
  void take_match(const std::vector<Term>& terms, u32 first_register, u32 packed = none) {
    for (u32 i = 0; i < terms.size(); ++i) {
      if (!has_value(terms[i])) enumerated_.push_back(terms[i]);
      if (i != packed) unify(terms[i], first_register + i);
    }
    if (packed == none) return;
    const u32 mask = first_register + static_cast<u32>(terms.size());
    if (has_value(terms[packed])) {
      on_words(Overlap, mask, on_words(BitIn, first_register + packed, register_of(terms[packed])));
    } else {
      unify(terms[packed], first_register + packed);
      mask_of(terms[packed]) = mask;
    }
  }

  void test_tuple(const Atom& atom, u32 packed) {
    const u32 table = table_for({atom.relation, View::Form::Set, packed}, now_);
    Registers tuple = registers_of(atom.terms);
    if (packed == none) {
      const u32 found = search(FindRow, table, tuple);
      require_zero(found, atom.is_negated);
      if (atom.row != none) unify(Term::variable(atom.row), on_words(Subtract, found, constant(1)));
      return;
    }
    const Term& term = atom.terms[packed];
    const u32 mask = is_packed(term) ? mask_of(term) : on_words(BitOf, tuple[packed]);
    if (!is_packed(term)) tuple[packed] = on_words(BlockOf, tuple[packed]);
    const u32 rest = on_words(atom.is_negated ? Without : Overlap, mask, search(FindMask, table, tuple));
    if (is_packed(term)) mask_of(term) = rest;
    // A matrix does not number its tuples.
    if (atom.row != none) unify(Term::variable(atom.row), constant(0));
  }

  void scan(const Atom& atom) {
    const u32 packed = forms_.packed_column(atom.relation);
    begin_stage(0, static_cast<u32>(atom.terms.size()) + u32{packed != none});
    stage().matched = View{atom.relation, View::Form::Rows, packed};
    take_match(atom.terms, 0, packed);
    if (atom.row != none) test_tuple(atom, packed);
  }

  void join(const Atom& atom) {
    const u32 packed = choose_packing(rule_, order_, now_, *this, forms_);
    unpack(atom.terms, packed != none && occurrences(atom.terms, atom.terms[packed]) == 1 && atom.row == none
                           ? packed
                           : none);
    View view{atom.relation, View::Form::Rows, packed};
    std::vector<Term> key;
    std::vector<Term> rest;
    u32 packed_in_rest = none;
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      const Term& term = atom.terms[column];
      if (column == packed && !has_value(term)) packed_in_rest = static_cast<u32>(rest.size());
      (has_value(term) ? key : rest).push_back(term);
      if (has_value(term)) view.key.push_back(column);
    }
    if (rest.empty()) return test_tuple(atom, packed);
    const bool needs_masks =
        packed != none && (packed_in_rest == none || rule_.matches != Rule::Matches::Any);
    const auto is_ignored = [&](const Term& term) { return is_ignored_[term.value]; };
    const bool only_tests =
        atom.is_negated || (atom.row == none && !needs_masks && std::ranges::all_of(rest, is_ignored));
    if (!key.empty()) view.form = View::Form::Index;
    view.has_buckets = !key.empty() && !only_tests;
    const u32 table = table_for(view, now_);
    const u32 matches = search(key.empty() ? AllRows : FindBucket, table, registers_of(key), 2);
    if (only_tests) {
      require_zero(matches + 1, atom.is_negated);
      if (!atom.is_negated) weigh(matches + 1);
      return;
    }
    const auto columns = static_cast<u32>(rest.size());
    const u32 frame_width =
        fan_out(matches, {}, atom.row == none ? now_ + 1 : now_, columns + u32{packed != none});
    stage().matched = std::move(view);
    take_match(rest, frame_width, packed_in_rest);
    if (packed != none && packed_in_rest == none) {
      u32& mask = mask_of(atom.terms[packed]);
      mask = on_words(Overlap, mask, frame_width + columns);
    }
    if (atom.row != none) test_tuple(atom, none);
  }

  /// The comparisons are still tested afterwards, since a search treats NaN as a number.
  void join_sorted(const Atom& atom, const Span& span) {
    View view{.relation = atom.relation, .form = View::Form::Sorted, .kind = span.kind};
    std::vector<Term> key;
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      if (!has_value(atom.terms[column])) continue;
      key.push_back(atom.terms[column]);
      view.key.push_back(column);
    }
    view.key.push_back(span.column);
    unpack(key);
    if (span.lower != none) unpack(rule_.operations[span.lower].operands[0]);
    if (span.upper != none) unpack(rule_.operations[span.upper].operands[1]);
    const u32 table = table_for(view, now_);
    const auto rank = [&](u32 comparison, bool is_upper) {
      Registers values = registers_of(key);
      if (comparison != none)
        values.push_back(register_of(rule_.operations[comparison].operands[is_upper ? 1 : 0]));
      const bool is_strict = comparison != none && rule_.operations[comparison].function == Less;
      return search(is_upper != is_strict ? RowsUpTo : RowsBelow, table, values);
    };
    const u32 end = rank(span.upper, true);
    u32 start = on_words(Min, rank(span.lower, false), end);
    u32 length = on_words(Subtract, end, start);
    if (span.need == Span::Need::Any) weigh(length);
    if (span.need != Span::Need::All) length = on_words(Min, length, constant(1));
    if (span.need == Span::Need::Last) start = on_words(Subtract, end, length);
    const u32 frame_width =
        fan_out(line_up({start, length}), {}, now_ + 1, static_cast<u32>(atom.terms.size()));
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      if (std::count(view.key.begin(), view.key.end() - 1, column) == 0)
        take_match({atom.terms[column]}, frame_width + column);
    }
    stage().matched = std::move(view);
  }

  void aggregate(u32 index) {
    const Aggregate& aggregate = rule_.aggregates[index];
    const auto key_width = static_cast<u32>(aggregate.keys.size());
    const Kind kind = aggregate.kind;
    unpack(aggregate.keys);
    unpack(Term::variable(aggregate.result));
    stage().subject = index;
    begin_stage(0, end_stage(End::Aggregate, registers_of(aggregate.keys), now_, key_width));
    const u32 found = emit(FindRow, table_for({aggregate.groups, View::Form::Set}, now_), 0, key_width);
    const u32 group = on_words(Subtract, found, constant(1));
    const u32 totals = table_for({aggregate.groups, View::Form::Totals}, now_);
    u32 result = emit(Total, totals, group, 1);
    if (aggregate.function != Count && aggregate.function != Sum) {
      const u32 count = emit(Total, totals, group, 0);
      require_zero(count, false);
      if (aggregate.function == Mean) result = compute(Divide, kind, result, on_words(ToFloat, count));
    }
    if (aggregate.function == Min) result = on_words(BitNot, result);
    if (aggregate.function == Min || aggregate.function == Max)
      result = compute(ValueOfKey, kind, result, result);
    unify(Term::variable(aggregate.result), result);
  }

  void take_apart(const Operation& record) {
    const u32 whole = register_of(record.result);
    require_zero(whole, false);
    for (u32 i = 0; i < record.operands.size(); ++i) unify(record.operands[i], emit(LoadField, 0, whole, i));
  }

  void enumerate(const Operation& range) {
    Registers bounds = registers_of(range.operands);
    if (bounds.size() == 2) bounds.push_back(compute(UnitStep, range.kind, bounds[0], bounds[1]));
    stage().code.has_floats |= range.kind == Kind::Float;
    const u32 matches = emit(RangeLength, static_cast<u32>(range.kind), line_up(bounds), 0, 2);
    const u32 frame_width = fan_out(matches, {bounds[0], bounds[2]}, now_, 0);
    const u32 nth = range.kind == Kind::Float ? on_words(ToFloat, frame_width) : frame_width;
    unify(range.result, compute(Add, range.kind, 0, compute(Multiply, range.kind, nth, 1)));
  }

  void call_host(u32 index) {
    const Operation& call = rule_.operations[index];
    const u32 results = call.result.is_variable() ? 1 : 0;
    const bool tests_result = results == 1 && has_value(call.result);
    stage().subject = index;
    begin_stage(
        0, end_stage(End::HostCall, registers_of(call.operands), tests_result ? now_ : now_ + 1, results));
    unify(call.result, 0);
  }

  /// Gives whether an operand was packed, and the test is done.
  bool test_mask(const Operation& test) {
    if (!is_test_of_masks(test)) return false;
    if (is_packed(test.operands[1])) unpack(test.operands[0]);
    const bool is_left = is_packed(test.operands[0]);
    const Term& term = test.operands[is_left ? 0 : 1];
    if (!is_packed(term)) return false;
    const u32 other = register_of(test.operands[is_left ? 1 : 0]);
    u32 bits = on_words(test.function == NotEqual ? BitIn : BitsBelow, register_of(term), other);
    if (test.function == (is_left ? LessEqual : Less))
      bits = on_words(BitOr, bits, on_words(BitIn, register_of(term), other));
    mask_of(term) = on_words(is_left && test.function != NotEqual ? Overlap : Without, mask_of(term), bits);
    return true;
  }

  void operate(u32 index) {
    const Operation& operation = rule_.operations[index];
    const std::vector<Term>& operands = operation.operands;
    if (test_mask(operation)) return;
    unpack(operands);
    unpack(operation.result);
    if (operation.function == Record && has_value(operation.result)) return take_apart(operation);
    if (runs_on_host(operation)) return call_host(index);
    if (operation.function == Range) return enumerate(operation);
    if (operation.function == Ordinal) return unify(operation.result, register_of(operands[0]));
    if (operation.function == Equal) {
      const std::size_t known = has_value(operands[0]) ? 0 : 1;
      return unify(operands[1 - known], register_of(operands[known]));
    }
    const Registers values = registers_of(operands);
    unify(operation.result, compute(operation.function, operation.kind, values.front(), values.back()));
  }

  void write_head() {
    const std::vector<Term>& terms = rule_.head.terms;
    const u32 packed = packed_in_head();
    unpack(terms, packed);
    Registers row = registers_of(terms);
    if (has_value(weight())) row.back() = on_words(Multiply, row.back(), register_of(weight()));
    if (packed != none && is_packed(terms[packed])) {
      row.push_back(mask_of(terms[packed]));
    } else if (packed != none) {
      row.push_back(on_words(BitOf, row[packed]));
      row[packed] = on_words(BlockOf, row[packed]);
    }
    end_stage(End::Head, row, none);
  }

  const Rule& rule_;
  const std::vector<Step>& order_;
  Forms& forms_;
  std::vector<bool> is_ignored_;
  std::vector<Term> enumerated_;  ///< The variables whose values tell the frames apart.
  u32 now_ = 0;
};

}  // namespace

std::vector<Stage> plan_stages(const Rule& rule, const std::vector<Step>& order, Forms& forms,
                               double distinct_fan_out, const SourceLocation& location) {
  return StageWriter(rule, order, forms, location).run(distinct_fan_out);
}

Code projection(u32 width, u32 kept) {
  Code code{.registers = width + 1};
  code.words[code_word::MatchWidth] = width;
  code.words[code_word::OutputWidth] = kept;
  return code;
}

}  // namespace lockstep::datalog
