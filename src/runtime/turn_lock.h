// The lock at which threads take turns at a GPU. Its holder may wait for a kernel that never ends.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "runtime/codes.h"
#include "runtime/interruption.h"

namespace lockstep::runtime {

/// A mutex for which the wait can be interrupted.
class TurnLock {
 public:
  void lock() {
    if (is_mine()) {  // A signal handler runs inside the wait that it interrupts.
      throw Error(codes::unsupported_by_device,
                  "a signal handler uses the GPU that its thread is waiting for",
                  "let the handler raise an exception or set a flag, and use the GPU afterwards.");
    }
    constexpr std::chrono::milliseconds between_polls{5};
    if (try_lock()) return;
    while (!mutex_.try_lock_for(between_polls)) runtime::Interruption::poll();
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }

  bool try_lock() {
    if (is_mine() || !mutex_.try_lock()) return false;
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    return true;
  }

  void unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  bool is_mine() const { return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id(); }

  std::timed_mutex mutex_;
  std::atomic<std::thread::id> holder_;
};

}  // namespace lockstep::runtime
