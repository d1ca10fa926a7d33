// Ranges and estimates, computed from rows on the device.
#pragma once

#include <limits>

#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

/// Bounds on a column's words, read as signed numbers.
struct Interval {
  i64 lowest = std::numeric_limits<i64>::max();
  i64 highest = std::numeric_limits<i64>::min();

  bool is_empty() const { return lowest > highest; }
  u64 highest_offset() const { return static_cast<u64>(highest) - static_cast<u64>(lowest); }
  Interval united(const Interval& other) const {
    return {std::min(lowest, other.lowest), std::max(highest, other.highest)};
  }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// An interval for each column.
using Box = std::vector<Interval>;

/// There must be at least one row.
Interval column_range(Kernels& kernels, const AnyBuffer& rows, u32 width, u32 column);

/// Estimates how many values some columns have together, to about 7%. Of the column `blocked`, only
/// the blocks count.
class Sketch {
 public:
  Sketch(Kernels& kernels, const std::vector<u32>& columns, u32 blocked = none);

  /// Takes tuples, or entries if `packed` is a column.
  void add(const AnyBuffer& rows, u32 width, u32 packed);
  double estimate() const;

 private:
  Kernels& kernels_;
  Buffer<u32> columns_;
  u32 blocked_;
  Buffer<u32> ranks_;
};

}  // namespace lockstep::datalog
