// Ownership of a device's objects.
#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "backends/vulkan/loader.h"

namespace lockstep::vulkan {

/// Destroys objects, but not while the device may use them. A launch goes on when its caller is interrupted,
/// and the caller may then drop the kernel and its buffers.
class Disposer {
 public:
  /// Puts off all destruction until `resume`.
  void suspend();
  void resume();
  bool is_suspended() const { return is_suspended_; }

  void dispose(std::function<void()> destroy);

 private:
  std::mutex mutex_;
  bool is_suspended_ = false;
  std::vector<std::function<void()>> waiting_;
};

/// An object of a device.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy, Disposer& disposer)
      : device_(device), handle_(handle), destroy_(destroy), disposer_(&disposer) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    std::swap(disposer_, other.disposer_);
    return *this;
  }
  ~Owned() {
    if (handle_ == nullptr || !can_release()) return;
    disposer_->dispose(
        [device = device_, handle = handle_, destroy = destroy_] { destroy(device, handle, nullptr); });
  }

  const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_ = nullptr;
  Destroy destroy_ = nullptr;
  Disposer* disposer_ = nullptr;
};

}  // namespace lockstep::vulkan
