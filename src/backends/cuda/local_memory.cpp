#include "backends/cuda/local_memory.h"

#include <utility>

namespace lockstep::cuda {

std::size_t LocalMemory::stack_bytes() {
  std::size_t bytes = 0;
  driver().limit(&bytes, Limit::StackBytes);
  return bytes;
}

void LocalMemory::note_growth(std::size_t before, std::size_t after) {
  if (after <= before) return;
  const std::lock_guard lock(mutex_);
  if (before != raised_bytes_) original_bytes_ = before;
  raised_bytes_ = after;
}

void LocalMemory::shrink() {
  const std::lock_guard lock(mutex_);
  const std::size_t raised = std::exchange(raised_bytes_, 0);
  // Any other size was set by other code, whose recursive kernels may depend on it.
  if (raised != 0 && stack_bytes() == raised) driver().set_limit(Limit::StackBytes, original_bytes_);
}

}  // namespace lockstep::cuda
