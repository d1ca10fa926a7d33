// A value that is made at its first use.
#pragma once

#include <atomic>
#include <memory>

namespace lockstep::runtime {

/// An object that one of the threads that need it makes, and that then stays.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete find(); }

  T* find() const { return object_.load(std::memory_order_acquire); }

  /// Threads do not wait for each other here, so a `fork` can leave no lock behind.
  template <class Make>
  T& get(const Make& make) {
    T* seen = find();
    if (seen != nullptr) return *seen;
    std::unique_ptr<T> made(new T(make()));
    return object_.compare_exchange_strong(seen, made.get()) ? *made.release() : *seen;
  }

 private:
  std::atomic<T*> object_ = nullptr;
};

}  // namespace lockstep::runtime
