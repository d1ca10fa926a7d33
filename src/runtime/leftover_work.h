// Finds out whether invocations beyond a launch would have had work, from the lengths and scalars alone.
//
// One pass over the rows gives each integer two intervals: among the invocations that are launched, and among
// all those beyond them on one axis. It skips the code that the latter cannot reach, and takes a loop's
// variables as they are in its first iteration.
#pragma once

#include <lockstep/backend.h>

#include <memory_resource>

#include "ir/interval.h"

namespace lockstep::runtime {

/// A place where a position meets its end: an index and its buffer's length, or the two sides of a
/// comparison.
struct Bound {
  RowId row;       ///< The access or the comparison.
  RowId end_row;   ///< For a comparison, the side that is the same for all invocations. Otherwise `no_row`.
  bool is_closed;  ///< The comparison includes the value of `end_row`.
  i64 end;         ///< The first position that is too large.
  bool is_data = false;  ///< Only the data tell the end, so `end` is the largest that it can be.
  Interval launched;
  Interval beyond;
};

struct LeftoverWork {
  /// They would write a result within its bounds, or trap, in a way that depends on their position.
  bool has_effect = false;
  /// The kernel shares its work out among the invocations that there are, as a grid-stride loop does.
  bool adapts = false;
  std::pmr::vector<Bound> bounds;

  /// Whether they would reach positions below this bound that no launched invocation does.
  bool is_unfinished(const Program& program, const Bound& bound) const;
};

LeftoverWork find_leftover_work(const Program& program, std::span<const backend::Binding> bindings,
                                Extent groups, u32 axis, std::pmr::memory_resource& memory);

}  // namespace lockstep::runtime
