#include "library/datalog/plan/stages.h"

#include <algorithm>

#include "library/datalog/codes.h"

namespace lockstep::datalog {
namespace {

using End = Stage::End;
using enum Function;
using Registers = std::vector<u32>;

/// A stage that has used more is ended, so that the next step has room.
constexpr u32 comfortable_registers = 400;

class StageWriter {
 public:
  StageWriter(const Rule& rule, const std::vector<Step>& order, const SourceLocation& location)
      : rule_(rule),
        order_(order),
        location_(location),
        is_ignored_(ignored_variables(rule)),
        register_of_(rule.variable_count, none),
        last_use_(rule.variable_count) {
    for (u32 i = 0; i < order.size(); ++i)
      for_each_variable(rule, order[i], [&](Variable one) { last_use_[one] = i; });
    for (const Term& term : rule.head.terms) {
      if (term.is_variable()) last_use_[term.value] = none;
    }
  }

  std::vector<Stage> run(double distinct_fan_out) {
    begin_stage(0, 0);
    for (; now_ < order_.size(); ++now_) {
      const Step& step = order_[now_];
      if (stage_.code.registers > comfortable_registers) pass_frames_on();
      if (step.fan_out >= distinct_fan_out && may_have_equal_frames()) make_frames_distinct();
      if (step.is_scan) {
        scan(rule_.atoms[step.index]);
      } else if (step.form == Step::Form::Atom) {
        join(rule_.atoms[step.index]);
      } else if (step.form == Step::Form::Aggregate) {
        aggregate(step.index);
      } else {
        operate(step.index);
      }
    }
    end_stage(End::Head, registers_of(rule_.head.terms), none);
    return std::move(stages_);
  }

 private:
  bool has_value(const Term& term) const {
    return term.is_variable() ? register_of_[term.value] != none : term.form == Term::Form::Constant;
  }

  u32 emit(Function function, u32 mode, u32 a, u32 b, u32 results = 1) {
    const u32 result = std::exchange(stage_.code.registers, stage_.code.registers + results);
    stage_.code.words.insert(stage_.code.words.end(), {static_cast<u32>(function), mode, result, a, b});
    return result;
  }
  u32 compute(Function function, Kind kind, u32 a, u32 b) {
    stage_.code.has_float_power |= function == Power && kind == Kind::Float;
    stage_.code.has_floats |= kind == Kind::Float;
    const bool compares_bits = function == Equal || function == NotEqual;
    return emit(function, static_cast<u32>(compares_bits ? Kind::Number : kind), a, b);
  }
  u32 constant(u64 word) { return emit(Constant, 0, static_cast<u32>(word), static_cast<u32>(word >> 32)); }
  void require_zero(u32 value, bool is_zero) {
    compute(is_zero ? Equal : NotEqual, Kind::Number, value, constant(0));
  }

  u32 register_of(const Term& term) {
    return term.is_variable() ? register_of_[term.value] : constant(term.value);
  }
  Registers registers_of(const std::vector<Term>& terms) {
    Registers list;
    list.reserve(terms.size());
    for (const Term& term : terms) list.push_back(register_of(term));
    return list;
  }

  /// Gives the first of consecutive registers that hold these values.
  u32 line_up(const Registers& values) {
    const auto is_gap = [](u32 one, u32 next) { return next != one + 1; };
    if (std::ranges::adjacent_find(values, is_gap) == values.end()) return values.empty() ? 0 : values[0];
    const u32 first = stage_.code.registers;
    for (const u32 value : values) emit(Move, 0, value, 0);
    return first;
  }

  /// Binds the term to the value, or tests that they are equal.
  void unify(const Term& term, u32 value) {
    if (has_value(term)) {
      compute(Equal, Kind::Number, register_of(term), value);
    } else if (term.is_variable()) {
      register_of_[term.value] = value;
    }
  }

  void begin_stage(u32 frame_width, u32 match_width) {
    stage_ = {};
    stage_.code.words[code_word::FrameWidth] = frame_width;
    stage_.code.words[code_word::MatchWidth] = match_width;
    stage_.code.registers = frame_width + match_width + 1;
  }

  /// The frames are `leading` and then the variables that a step from `first_step` on uses, which the next
  /// stage finds behind `kept` words. Gives the number of those variables.
  u32 end_stage(End end, Registers leading, u32 first_step, u32 kept = 0) {
    std::vector<Variable> live;
    for (Variable variable = 0; variable < rule_.variable_count && end != End::Head; ++variable) {
      if (register_of_[variable] != none && last_use_[variable] >= first_step) live.push_back(variable);
    }
    std::ranges::stable_sort(live, {}, [&](Variable variable) { return register_of_[variable]; });
    for (const Variable variable : live) {
      leading.push_back(register_of_[variable]);
      stage_.live.push_back(Term::variable(variable));
    }
    const u32 output = line_up(leading);
    stage_.code.words[code_word::Output] = output;
    stage_.code.words[code_word::OutputWidth] = static_cast<u32>(leading.size());
    if (stage_.code.registers >= most_registers) {
      throw Error(codes::datalog_limit, "this rule needs too many values at once",
                  "split it into several rules.", location_);
    }
    stage_.end = end;
    stages_.push_back(std::move(stage_));
    std::ranges::fill(register_of_, none);
    for (const Variable variable : live) register_of_[variable] = kept++;
    return static_cast<u32>(live.size());
  }

  void pass_frames_on() { begin_stage(0, end_stage(End::Frames, {}, now_)); }

  bool may_have_equal_frames() const {
    return !rule_.counts_every_match &&
           std::ranges::any_of(enumerated_, [&](Variable one) { return last_use_[one] < now_; });
  }

  void make_frames_distinct() {
    begin_stage(0, end_stage(End::Distinct, {}, now_));
    enumerated_.clear();
    for (const Term& term : stages_.back().live) enumerated_.push_back(static_cast<Variable>(term.value));
  }

  /// Unifies the terms with the columns of a match.
  void take_match(const std::vector<Term>& terms, u32 first_register) {
    for (u32 i = 0; i < terms.size(); ++i) {
      if (!has_value(terms[i])) enumerated_.push_back(static_cast<Variable>(terms[i].value));
      unify(terms[i], first_register + i);
    }
  }

  /// May start another stage, so it must come before the step's registers are known.
  u32 table_for(const View& view) {
    if (view.form == View::Form::Index) {
      if (stage_.index && stage_.index != view) pass_frames_on();
      stage_.index = view;
      return 0;
    }
    const auto known = std::ranges::find(stage_.sets, view);
    if (known != stage_.sets.end()) return static_cast<u32>(known - stage_.sets.begin());
    if (stage_.sets.size() == sets_of_a_stage) pass_frames_on();
    stage_.sets.push_back(view);
    return static_cast<u32>(stage_.sets.size() - 1);
  }

  /// Gives the register with the tuple's row number plus one, or 0.
  u32 find_row(const Atom& atom) {
    const u32 table = table_for({atom.relation, View::Form::Set});
    return emit(FindRow, table, line_up(registers_of(atom.terms)), static_cast<u32>(atom.terms.size()));
  }

  void test_tuple(const Atom& atom) {
    const u32 found = find_row(atom);
    require_zero(found, atom.is_negated);
    if (atom.row != none)
      unify(Term::variable(atom.row), compute(Subtract, Kind::Number, found, constant(1)));
  }

  void scan(const Atom& atom) {
    begin_stage(0, static_cast<u32>(atom.terms.size()));
    stage_.matched = View{atom.relation};
    take_match(atom.terms, 0);
    if (atom.row != none) test_tuple(atom);
  }

  void join(const Atom& atom) {
    View view{atom.relation};
    std::vector<Term> key;
    std::vector<Term> rest;
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      const Term& term = atom.terms[column];
      (has_value(term) ? key : rest).push_back(term);
      if (has_value(term)) view.key.push_back(column);
    }
    if (rest.empty()) return test_tuple(atom);
    const auto is_ignored = [&](const Term& term) { return is_ignored_[term.value]; };
    const bool only_tests = atom.is_negated || (atom.row == none && std::ranges::all_of(rest, is_ignored));
    if (!key.empty()) view.form = View::Form::Index;
    view.has_buckets = !key.empty() && !only_tests;
    const u32 table = table_for(view);
    const u32 matches = emit(key.empty() ? AllRows : FindBucket, table, line_up(registers_of(key)),
                             static_cast<u32>(key.size()), 2);
    if (only_tests) return require_zero(matches + 1, atom.is_negated);

    stage_.code.words[code_word::FanOut] = matches;
    const u32 frame_width = end_stage(End::Join, {}, atom.row == none ? now_ + 1 : now_);
    begin_stage(frame_width, static_cast<u32>(rest.size()));
    stage_.matched = std::move(view);
    take_match(rest, frame_width);
    if (atom.row != none) test_tuple(atom);
  }

  void aggregate(u32 index) {
    const Aggregate& aggregate = rule_.aggregates[index];
    const auto key_width = static_cast<u32>(aggregate.keys.size());
    const Kind kind = aggregate.kind;
    stage_.subject = index;
    begin_stage(0, key_width + end_stage(End::Aggregate, registers_of(aggregate.keys), now_, key_width));
    const u32 found = emit(FindRow, table_for({aggregate.groups, View::Form::Set}), 0, key_width);
    const u32 group = compute(Subtract, Kind::Number, found, constant(1));
    const u32 totals = table_for({aggregate.groups, View::Form::Totals});
    const u32 count = emit(Total, totals, group, 0);
    u32 result = aggregate.function == Count ? count : emit(Total, totals, group, 1);
    if (aggregate.function != Count && aggregate.function != Sum) require_zero(count, false);
    if (aggregate.function == Mean)
      result = compute(Divide, kind, result, compute(ToFloat, Kind::Unsigned, count, count));
    if (aggregate.function == Min) result = compute(BitNot, Kind::Unsigned, result, result);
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
    stage_.code.has_floats |= range.kind == Kind::Float;
    const u32 matches = emit(RangeLength, static_cast<u32>(range.kind), line_up(bounds), 0, 2);
    stage_.code.words[code_word::FanOut] = matches;
    const u32 frame_width = 2 + end_stage(End::Join, {bounds[0], bounds[2]}, now_, 2);
    begin_stage(frame_width, 0);
    const u32 nth =
        range.kind == Kind::Float ? compute(ToFloat, Kind::Unsigned, frame_width, frame_width) : frame_width;
    unify(range.result, compute(Add, range.kind, 0, compute(Multiply, range.kind, nth, 1)));
  }

  void call_host(u32 index) {
    const Operation& call = rule_.operations[index];
    const u32 results = call.result.is_variable() ? 1 : 0;
    const bool tests_result = results == 1 && has_value(call.result);
    stage_.subject = index;
    begin_stage(0, results + end_stage(End::HostCall, registers_of(call.operands),
                                       tests_result ? now_ : now_ + 1, results));
    unify(call.result, 0);
  }

  void operate(u32 index) {
    const Operation& operation = rule_.operations[index];
    const std::vector<Term>& operands = operation.operands;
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

  const Rule& rule_;
  const std::vector<Step>& order_;
  const SourceLocation& location_;
  std::vector<bool> is_ignored_;
  Registers register_of_;
  std::vector<u32> last_use_;         ///< The last step of each variable.
  std::vector<Variable> enumerated_;  ///< Those whose values tell the frames apart.
  u32 now_ = 0;
  Stage stage_;
  std::vector<Stage> stages_;
};

}  // namespace

std::vector<Stage> plan_stages(const Rule& rule, const std::vector<Step>& order, double distinct_fan_out,
                               const SourceLocation& location) {
  return StageWriter(rule, order, location).run(distinct_fan_out);
}

Code projection(u32 width, u32 kept) {
  Code code{.registers = width + 1};
  code.words[code_word::MatchWidth] = width;
  code.words[code_word::OutputWidth] = kept;
  return code;
}

}  // namespace lockstep::datalog
