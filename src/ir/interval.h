// Interval arithmetic for estimates of indices. It is no proof: where only a part of an interval would wrap,
// that part is dropped, since a wrapped index is out of bounds.
#pragma once

#include <lockstep/program.h>

namespace lockstep {

/// Both ends are included. A `bool` is 0 or 1.
struct Interval {
  i64 low = 0;
  i64 high = 0;

  bool is_single() const { return low == high; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// For a value of which nothing is known. A `u64` above the range of `i64` counts as the end of that range.
Interval whole_range(Type type);

Interval interval_of(Type type, u64 bits);
Interval hull(Interval a, Interval b);

/// The result of an arithmetic row. `operand_type` is the T of the op table.
Interval apply_to_intervals(const Row& row, Type operand_type, const std::array<Interval, 3>& operands);

}  // namespace lockstep
