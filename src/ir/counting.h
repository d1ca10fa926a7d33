// The rows for an index that is no `u32`, and for a loop with a step. The parser and the builder share them.
#pragma once

#include <functional>

#include "ir/program_data.h"

namespace lockstep {

/// Adds a row whose type is filled in, and gives its id.
using AddRow = std::function<RowId(const Row&)>;

/// An `i32`, `u64` or `i64` index as a `u32`. One that does not fit becomes 2^32 - 1, which is past the end
/// of every buffer.
RowId narrowed_index(Type type, RowId index, const AddRow& add);

/// `for i in from..to step step`, as a plain loop over the numbers of its iterations. The counter then cannot
/// wrap, and it stays an affine function of `from`, which keeps accesses consecutive.
struct SteppedRange {
  Type type;
  RowId from;
  RowId to;
  RowId step;
  std::optional<u64> step_bits;  ///< If the step is a constant.

  /// Adds the `For` row, after those that count the iterations.
  RowId start_loop(const AddRow& add) const;
  /// The counter in the iteration that the `For` row gives.
  RowId counter(RowId iteration, const AddRow& add) const;
};

}  // namespace lockstep
