// Drops the frames of a stage that have come before, so that the next join sees each only once.
#pragma once

#include "library/datalog/engine/relation.h"

namespace lockstep::datalog {

/// Frames wait here, so that the masks of equal ones merge. Where few turn out equal, it lets frames by for a
/// while.
class SeenFrames {
 public:
  /// `find_box` gives bounds on the frames' values. It is asked only if they are packed or many.
  SeenFrames(Kernels& kernels, const Stage& stage, std::function<Box()> find_box);

  /// Gives the consumer those that need not wait.
  void add(const AnyBuffer& frames, u64 count, const Consumer& consumer);
  void flush(const Consumer& consumer);

 private:
  void start_again();

  const Tuning& tuning_;
  u32 packed_;
  std::function<Box()> find_box_;
  Relation seen_;
  u64 offered_ = 0;
  u64 passed_ = 0;
  u64 unchecked_ = 0;  ///< How many more frames go by.
  u64 next_pause_ = 0;
};

}  // namespace lockstep::datalog
