#include "backends/vulkan/owned.h"

namespace lockstep::vulkan {

void Disposer::suspend() {
  const std::lock_guard lock(mutex_);
  is_suspended_ = true;
}

void Disposer::resume() {
  const std::lock_guard lock(mutex_);
  is_suspended_ = false;
  for (const auto& destroy : std::exchange(waiting_, {})) destroy();
}

void Disposer::dispose(std::function<void()> destroy) {
  const std::lock_guard lock(mutex_);
  if (is_suspended_) {
    waiting_.push_back(std::move(destroy));
  } else {
    destroy();
  }
}

}  // namespace lockstep::vulkan
