#include "library/datalog/plan/stage_builder.h"

#include <algorithm>

#include "library/datalog/codes.h"

namespace lockstep::datalog {

StageBuilder::StageBuilder(const Rule& rule, const std::vector<Step>& order, const SourceLocation& location)
    : location_(location),
      register_of_(rule.variable_count + 1, none),
      mask_of_(register_of_),
      last_use_(register_of_.size()) {
  for (u32 i = 0; i < order.size(); ++i)
    for_each_variable(rule, order[i], [&](Variable one) { last_use_[one] = i; });
  for (const Term& term : rule.head.terms) {
    if (term.is_variable()) last_use_[term.value] = none;
  }
  last_use_.back() = none;
  begin_stage(0, 0);
}

std::vector<Term> StageBuilder::live_from(u32 step) const {
  std::vector<Term> live;
  for (Variable variable = 0; variable < register_of_.size(); ++variable) {
    const Term term = Term::variable(variable);
    if (has_value(term) && (last_use(term) >= step || is_packed(term))) live.push_back(term);
  }
  std::ranges::stable_sort(live, {}, [&](const Term& term) { return register_of_[term.value]; });
  return live;
}

Registers StageBuilder::registers_of(const std::vector<Term>& terms) {
  Registers list;
  list.reserve(terms.size());
  for (const Term& term : terms) list.push_back(register_of(term));
  return list;
}

void StageBuilder::unify(const Term& term, u32 value) {
  if (has_value(term)) {
    on_words(Function::Equal, register_of(term), value);
  } else if (term.is_variable()) {
    register_of_[term.value] = value;
  }
}

u32 StageBuilder::emit(Function function, u32 mode, u32 a, u32 b, u32 results) {
  const u32 result = std::exchange(stage_.code.registers, stage_.code.registers + results);
  stage_.code.words.insert(stage_.code.words.end(), {static_cast<u32>(function), mode, result, a, b});
  return result;
}

u32 StageBuilder::compute(Function function, Kind kind, u32 a, u32 b) {
  const bool compares_bits = function == Function::Equal || function == Function::NotEqual;
  stage_.code.has_float_power |= function == Function::Power && kind == Kind::Float;
  stage_.code.has_floats |= kind == Kind::Float && !compares_bits;
  return emit(function, static_cast<u32>(compares_bits ? Kind::Number : kind), a, b);
}

u32 StageBuilder::line_up(const Registers& values) {
  const auto is_gap = [](u32 one, u32 next) { return next != one + 1; };
  if (std::ranges::adjacent_find(values, is_gap) == values.end()) return values.empty() ? 0 : values[0];
  const u32 first = stage_.code.registers;
  for (const u32 value : values) emit(Function::Move, 0, value, 0);
  return first;
}

u32 StageBuilder::search(Function function, u32 table, const Registers& key, u32 results) {
  return emit(function, table, line_up(key), static_cast<u32>(key.size()), results);
}

void StageBuilder::begin_stage(u32 frame_width, u32 match_width) {
  stage_ = {};
  stage_.code.words[code_word::FrameWidth] = frame_width;
  stage_.code.words[code_word::MatchWidth] = match_width;
  stage_.code.registers = frame_width + match_width + 1;
}

u32 StageBuilder::end_stage(Stage::End end, Registers leading, u32 first_step, u32 kept) {
  if (end != Stage::End::Head) stage_.live = live_from(first_step);
  Registers values(register_of_.size(), none);
  Registers masks = values;
  for (const Term& term : stage_.live) {
    leading.push_back(register_of(term));
    values[term.value] = kept++;
  }
  for (u32 i = 0; i < stage_.live.size(); ++i) {
    if (!is_packed(stage_.live[i])) continue;
    leading.push_back(mask_of(stage_.live[i]));
    masks[stage_.live[i].value] = kept++;
    stage_.packed = i;
  }
  const u32 output = line_up(leading);
  stage_.code.words[code_word::Output] = output;
  stage_.code.words[code_word::OutputWidth] = static_cast<u32>(leading.size());
  if (stage_.code.registers >= most_registers)
    throw Error(codes::datalog_limit, "this rule needs too many values at once",
                "split it into several rules.", location_);
  stage_.end = end;
  finished_.push_back(std::move(stage_));
  register_of_ = std::move(values);
  mask_of_ = std::move(masks);
  return kept;
}

u32 StageBuilder::table_for(const View& view, u32 step) {
  if (view.form == View::Form::Index) {
    if (stage_.index && stage_.index != view) pass_frames_on(step);
    stage_.index = view;
    return 0;
  }
  const auto known = std::ranges::find(stage_.sets, view);
  if (known != stage_.sets.end()) return static_cast<u32>(known - stage_.sets.begin());
  if (stage_.sets.size() == sets_of_a_stage) pass_frames_on(step);
  stage_.sets.push_back(view);
  return static_cast<u32>(stage_.sets.size() - 1);
}

}  // namespace lockstep::datalog
