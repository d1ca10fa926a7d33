// The memory behind kernels' local arrays.
//
// A context has one stack size for all threads that the GPU can hold. A launch that needs more makes the
// driver raise it, which takes 4 GB of an H100 for a local array of 16 KiB, and the driver never lowers it.
#pragma once

#include <mutex>

#include "backends/cuda/driver.h"

namespace lockstep::cuda {

/// Any thread may use it, with the context current.
class LocalMemory {
 public:
  /// A context starts with this many bytes for each thread, so a kernel that needs no more changes nothing.
  static constexpr u32 initial_bytes = 1024;

  /// Runs `launch`, and notes the stack size that it raises.
  template <class Launch>
  void watch(const Launch& launch) {
    const std::size_t before = stack_bytes();
    launch();
    note_growth(before, stack_bytes());
  }

  /// Returns to the stack size that the other code in the process had. The next launch that needs more raises
  /// it again.
  void shrink();

 private:
  static std::size_t stack_bytes();
  void note_growth(std::size_t before, std::size_t after);

  std::mutex mutex_;
  std::size_t original_bytes_ = 0;
  std::size_t raised_bytes_ = 0;  ///< 0 unless a launch of Lockstep has raised the size.
};

}  // namespace lockstep::cuda
