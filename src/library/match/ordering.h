// Sorts a window's hits and results.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class Ordering {
 public:
  explicit Ordering(Workspace& workspace);

  /// Sorts in place. The values go with the keys, and may be empty.
  void sort(const Buffer<u64>& keys, const Buffer<u64>& values = {});
  /// The same for results, whose places lie from `least` to `most`. No window has more than `capacity`.
  void sort_results(const Buffer<u64>& keys, const Buffer<u64>& values, u32 least, u32 most, u64 capacity);

 private:
  Workspace& work_;
  parallel::Algorithms algorithms_;
};

}  // namespace lockstep::match
