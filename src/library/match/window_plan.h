// Chooses the length of each window, so that its hits and its results fit their lists.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class WindowPlan {
 public:
  WindowPlan(const Tables& tables, const Tuning& tuning) : tables_(tables), tuning_(tuning) {}

  void begin_scan(Mode mode);
  /// The length of the lists of hits and of results.
  u64 capacity() const { return capacity_; }
  /// Where the window that starts at `first` ends.
  u32 window_end(const Batch& batch, u32 first) const;
  /// Takes note of the capacity that a window of this length needed, whether or not it had that much.
  void adapt(u64 length, u64 needed);

 private:
  const Tables& tables_;
  const Tuning& tuning_;
  u64 capacity_ = 0;
  u32 next_length_ = 0;
};

}  // namespace lockstep::match
