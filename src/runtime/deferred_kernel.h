// What a kernel that accumulates or appends keeps from launch to launch.
#pragma once

#include <deque>

#include "lower/deferred_writes.h"
#include "runtime/state.h"

namespace lockstep::runtime {

/// For each parameter, the elements that a launch has appended to it.
using AppendedBytes = std::vector<std::vector<std::byte>>;

/// What a back end also derives from if it runs `accumulate` and `append` as they are written.
class RunsDeferredWrites {
 public:
  virtual ~RunsDeferredWrites() = default;
  /// Nothing else is running.
  virtual AppendedBytes launch_as_written(const backend::Launch& launch) = 0;
};

/// What a back end also derives from if it takes `lower::Spreading::Queues`.
class HasSumQueues {
 public:
  virtual ~HasSumQueues() = default;
};

struct DeferredKernel {
  using Code = std::unique_ptr<backend::Executable>;

  struct ChannelState {
    Code landing;
    mutable Lazy<Code> landing_by_subgroups;
    mutable std::atomic<u64> wanted_planes = 0;  ///< By earlier launches.
  };

  struct ListState {
    Code gather;
    mutable std::atomic<double> words_of_a_unit = 0;  ///< The room that the last launch needed.
  };

  DeferredKernel(const KernelState& kernel, bool always_splits);

  u32 resident_groups() const { return main ? main->resident_groups : as_written->resident_groups(); }

  Code as_written;  ///< If this is set, nothing else is.
  lower::Spreading spreading = lower::Spreading::Replicas;
  std::optional<lower::DeferredWrites> lowered;
  std::unique_ptr<const KernelState> main;
  std::deque<ChannelState> channels;
  std::deque<ListState> lists;
  Code scan_units;
  Code scan_blocks;
};

}  // namespace lockstep::runtime
