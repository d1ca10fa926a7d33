// Memory that a back end keeps for reuse, and can give back on request.
#pragma once

namespace lockstep::runtime {

/// What a back end also derives from if it keeps the memory of released buffers for its next allocations.
class KeepsIdleMemory {
 public:
  virtual ~KeepsIdleMemory() = default;
  /// Gives all of it back to the driver, for other libraries and processes. Any thread may call this.
  virtual void release_idle_memory() = 0;
};

}  // namespace lockstep::runtime
