// Lets a caller stop work that takes many submissions, such as a batch of searches or a long scan.
#pragma once

#include <utility>

namespace lockstep::runtime {

/// While one lives, this thread asks it before each submission whether to go on.
class Interruption {
 public:
  Interruption() : outer_(std::exchange(current_, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  virtual ~Interruption() { current_ = outer_; }

  static void poll() {
    if (current_ != nullptr) current_->throw_if_due();
  }

 private:
  /// What it throws leaves the work as a failed submission would.
  virtual void throw_if_due() = 0;

  static inline thread_local Interruption* current_ = nullptr;
  Interruption* outer_;
};

}  // namespace lockstep::runtime
