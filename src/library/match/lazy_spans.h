// Turns what the device found for expressions with a lazy repetition into their candidates for spans.
//
// For such an expression the device gives every end with its earliest start. That says which stretches of the
// text a `LazySearch` must read. Each of its candidates has one of those ends, so it takes that end's place.
#pragma once

#include "library/match/batch.h"
#include "library/match/tables.h"

namespace lockstep::match {

class LazySpans {
 public:
  explicit LazySpans(const Tables& tables);

  /// Replaces the results and the live starts of those expressions. Windows must come in order.
  void settle(const Batch& batch, Findings& findings);

 private:
  struct Expression {
    u32 pattern;
    LazySearch search;
    u64 earliest_live = 0;    ///< Of the device's live starts at the window's end.
    u64 earliest_needed = 0;  ///< The same, but also of the window's results.
  };

  Expression* expression_of(u32 pattern);
  bool note_needed_starts(Findings& findings);
  void fetch_text(const Batch& batch, u32 from, u32 to);
  std::optional<u64> search(Expression& expression, const Batch& batch, u64 from, u32 end);

  std::vector<Expression> expressions_;
  std::vector<u32> numbers_;  ///< For each pattern, its index among the expressions, or more.
  std::string_view text_;
  u32 text_start_ = 0;    ///< In the batch.
  std::vector<u8> copy_;  ///< Of a text that only the device has.
};

}  // namespace lockstep::match
