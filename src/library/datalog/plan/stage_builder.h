// The stages of a rule as they are written: their code, their tables, and which register holds each variable.
#pragma once

#include "library/datalog/plan/stages.h"

namespace lockstep::datalog {

using Registers = std::vector<u32>;

/// A variable may be packed. Its register then holds a block, and another holds a mask, so that one frame
/// stands for up to 32. The variable behind the rule's own is a weight: for how many matches a frame counts.
class StageBuilder {
 public:
  StageBuilder(const Rule& rule, const std::vector<Step>& order, const SourceLocation& location);

  bool has_value(const Term& term) const {
    return term.is_variable() ? register_of_[term.value] != none : term.form == Term::Form::Constant;
  }
  bool is_packed(const Term& term) const { return term.is_variable() && mask_of_[term.value] != none; }
  u32& mask_of(const Term& term) { return mask_of_[term.value]; }
  u32 last_use(const Term& term) const { return last_use_[term.value]; }
  Term weight() const { return Term::variable(static_cast<Variable>(last_use_.size() - 1)); }
  /// Those that have a value, and are packed or used from this step on.
  std::vector<Term> live_from(u32 step) const;

  u32 register_of(const Term& term) {
    return term.is_variable() ? register_of_[term.value] : constant(term.value);
  }
  Registers registers_of(const std::vector<Term>& terms);
  /// Binds the term to the value, or tests that they are equal.
  void unify(const Term& term, u32 value);
  void forget(const Term& term) { register_of_[term.value] = mask_of_[term.value] = none; }

  u32 emit(Function function, u32 mode, u32 a, u32 b, u32 results = 1);
  u32 compute(Function function, Kind kind, u32 a, u32 b);
  u32 on_words(Function function, u32 a, u32 b = 0) { return compute(function, Kind::Unsigned, a, b); }
  u32 constant(u64 word) {
    return emit(Function::Constant, 0, static_cast<u32>(word), static_cast<u32>(word >> 32));
  }
  void require_zero(u32 value, bool is_zero) {
    on_words(is_zero ? Function::Equal : Function::NotEqual, value, constant(0));
  }
  /// Gives the first of consecutive registers that hold these values.
  u32 line_up(const Registers& values);
  /// Searches a table for a key.
  u32 search(Function function, u32 table, const Registers& key, u32 results = 1);

  Stage& stage() { return stage_; }
  std::vector<Stage>& finished() { return finished_; }
  void begin_stage(u32 frame_width, u32 match_width);
  /// The frames are `leading`, and then what is live from `first_step` on, which the next stage finds behind
  /// `kept` words. Gives the width of the frames that the next stage gets.
  u32 end_stage(Stage::End end, Registers leading, u32 first_step, u32 kept = 0);
  void pass_frames_on(u32 step) { begin_stage(0, end_stage(Stage::End::Frames, {}, step)); }
  /// May start another stage, so it must come before the step's registers are known.
  u32 table_for(const View& view, u32 step);

 private:
  const SourceLocation& location_;
  Registers register_of_;
  Registers mask_of_;
  std::vector<u32> last_use_;  ///< The last step of each variable. The head comes after all.
  Stage stage_;
  std::vector<Stage> finished_;
};

}  // namespace lockstep::datalog
