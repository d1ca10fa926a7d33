// For kernels that run once, and would only push the user's own out of the kernel cache.
#pragma once

#include <utility>

namespace lockstep::runtime {

/// While it lives, what this thread compiles is neither looked for in the kernel cache nor put there.
class Uncached {
 public:
  Uncached() : was_active_(std::exchange(is_active_, true)) {}
  Uncached(const Uncached&) = delete;
  Uncached& operator=(const Uncached&) = delete;
  ~Uncached() { is_active_ = was_active_; }

  static bool is_active() { return is_active_; }

 private:
  static inline thread_local bool is_active_ = false;
  bool was_active_;
};

}  // namespace lockstep::runtime
