// What a forked child needs: it inherits every lock and queue as it was, but none of the other threads.
#pragma once

#include <lockstep/types.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace lockstep {

/// Greater in a forked child than in its parent.
u32 fork_generation();

/// While one lives, `fork` in other threads waits, so that no child sees the work half done. They may nest.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// A lock that no child inherits in the locked state.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkDelay delay_;
  std::lock_guard<std::mutex> lock_;
};

/// An object with threads of its own, made at its first use in each process. A child abandons its parent's.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (find() != nullptr) delete instance_.load();
  }

  /// Null if this process has made none.
  T* find() const { return current(instance_.load(std::memory_order_acquire)); }

  template <class... Arguments>
  T& get(Arguments&&... arguments) {
    Instance* seen = instance_.load(std::memory_order_acquire);
    if (T* object = current(seen)) return *object;
    std::unique_ptr<Instance> made(new Instance{fork_generation(), T(std::forward<Arguments>(arguments)...)});
    return instance_.compare_exchange_strong(seen, made.get()) ? made.release()->object : seen->object;
  }

 private:
  struct Instance {
    u32 generation;
    T object;
  };

  static T* current(Instance* instance) {
    return instance != nullptr && instance->generation == fork_generation() ? &instance->object : nullptr;
  }

  std::atomic<Instance*> instance_ = nullptr;
};

}  // namespace lockstep
