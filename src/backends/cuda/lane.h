// What launches share that run one after another, while nobody waits for them.
//
// Each has a ticket. One that fails leaves its ticket in the halt word, its report in the log, and raises an
// alarm in the host's memory. A launch that finds another's ticket there does nothing.
#pragma once

#include "backends/cuda/allocator.h"
#include "backends/cuda/issue.h"
#include "runtime/launch_queue.h"

namespace lockstep::cuda {

/// A launch that may fail, with all that is needed to say how.
struct Suspect {
  u32 ticket;
  Program program;
  Extent groups;
  runtime::LaunchContext context;
  bool is_awaited = false;  ///< Its failure belongs to the call that waits for it.
};

/// Use it with the context current.
class Lane {
 public:
  /// The words of a lane in which a launch has failed.
  struct Report {
    u32 ticket;
    u32 trap;
    std::vector<u64> log;

    runtime::LaunchFailure failure_of(const Suspect& suspect) const;
  };

  /// The ticket of all launches that cannot fail.
  static constexpr u32 harmless = ~u32{0};

  /// `helper` is a stream that holds nothing else. `alarm` is in pinned memory.
  Lane(Allocator& allocator, const Stream& helper, Address alarm);

  /// A ticket of 0 makes the launch run in any case.
  void issue(const backend::Command& command, StreamHandle stream, u32 ticket) const;
  /// Queues a copy after which a launch that has failed does nothing either. Any skipped launch does the
  /// same, so only a graph with a single launch needs it, to stop at its next run.
  void seal(StreamHandle stream) const;

  /// For a lane in which nothing runs. It makes the lane work again.
  std::optional<Report> take_report() const;

 private:
  const Stream& helper_;
  DeviceMemory words_;
  Address alarm_;
};

/// Sets the memory to zeros, and waits. The stream holds nothing else.
void clear(const Stream& helper, Address address, u64 bytes);

}  // namespace lockstep::cuda
