// Where each range of a program starts and ends, so that no analysis needs recursion.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

/// The ranges must be balanced, as the validator checks.
class Structure {
 public:
  explicit Structure(const Rows& rows);

  /// The `If`, `Loop` or `For` around a row, or `no_row`. For an `Else` or `End`, the one that it belongs to.
  RowId parent(RowId id) const { return parent_[id]; }
  /// The innermost loop around a row, or `no_row`. A loop's own first and last rows are outside it.
  RowId loop_around(RowId id) const { return loop_[id]; }
  RowId end_of(RowId opener) const { return end_[opener]; }
  /// `no_row` if the `If` has none.
  RowId else_of(RowId opener) const { return else_[opener]; }

 private:
  std::vector<RowId> parent_;
  std::vector<RowId> loop_;
  std::vector<RowId> end_;
  std::vector<RowId> else_;
};

/// Answers in constant time whether any row of a range has some property.
class RowCounter {
 public:
  template <class Predicate>
  RowCounter(u32 row_count, Predicate has_property) : before_(row_count + 1) {
    for (RowId id = 0; id < row_count; ++id) before_[id + 1] = before_[id] + (has_property(id) ? 1 : 0);
  }

  u32 count(RowId begin, RowId end) const { return before_[end] - before_[begin]; }
  bool any(RowId begin, RowId end) const { return before_[end] != before_[begin]; }

 private:
  std::vector<u32> before_;
};

}  // namespace lockstep
