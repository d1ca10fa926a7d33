// The sizes of a scan, none of which changes its results.
#pragma once

#include <lockstep/parallel.h>

namespace lockstep::match {

struct Tuning {
  Tuning(const Traits& traits, parallel::Schedule schedule);

  bool is_for_gpu;
  u32 window_bytes;  ///< Of one round of launches, unless its lists overflow.
  u32 batch_bytes;   ///< Of text that is copied, into a stream or to a device.
  u32 batch_files = 1 << 14;
  u32 capacity;       ///< Of the lists of hits and of results.
  u32 mark_rounds;    ///< The marks of an invocation.
  u32 verify_rounds;  ///< Its words of marks.
  u32 block_bytes;    ///< Of a hit of an expression without grams.
  u32 workers;        ///< The invocations that share the hits.
  u32 most_sorted_on_host = 2048;
  u64 most_waiting_bytes = u64{96} << 20;
  /// Sees each launch, once the commands before it have run.
  std::function<void(const Kernel&, std::span<const Argument>)> before_launch;
};

}  // namespace lockstep::match
