// Recognizes the loops that `for` becomes in SSA form, with or without a step.
#pragma once

#include "ir/ssa.h"
#include "ir/structure.h"

namespace lockstep::lower {

/// The `mark::counter` row of a `Loop`, or `no_row`. The row after it compares it with the bound, and the
/// next is the `If` that leaves the loop.
RowId counter_of(const Rows& rows, RowId loop);

/// The rows from which `ir/counting.h` computes the iterations of a loop with a step. Iteration `i` runs if
/// `low + i * stride < high`, where nothing wraps.
struct SteppedCount {
  RowId low;
  RowId high;
  RowId stride;
  /// It runs only then. Otherwise the test for an empty range has been folded away.
  bool is_exact;
};

std::optional<SteppedCount> as_stepped_count(const ProgramData& program, RowId count);

}  // namespace lockstep::lower
