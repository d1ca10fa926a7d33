// Lets a caller stop long work: a launch, a wait for one, or a job of many submissions.
#pragma once

#include <chrono>
#include <utility>

namespace lockstep::runtime {

/// While one lives, this thread asks it now and then whether to go on. They may nest, and all are asked.
class Interruption {
 public:
  /// How long a wait may sleep between two polls.
  static constexpr std::chrono::milliseconds longest_sleep{10};

  Interruption() : outer_(std::exchange(current_, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  virtual ~Interruption() { current_ = outer_; }

  /// May throw anything. It may also run the user's code, such as a signal handler of Python's, which may
  /// call Lockstep again: so hold no lock. The float mode stays as it was.
  ///
  /// A back end that lets the exception out of a wait, while its device still runs, must never again touch
  /// that submission's commands, receipt or host memory. It must also allow the submission's memory and
  /// executables to be destroyed at once.
  static void poll() {
    if (current_ != nullptr) ask_all();
  }

  /// While one lives, this thread's polls do nothing. For work that must not be left half done.
  class Shield {
   public:
    Shield() : hidden_(std::exchange(current_, nullptr)) {}
    Shield(const Shield&) = delete;
    Shield& operator=(const Shield&) = delete;
    ~Shield() { current_ = hidden_; }

   private:
    Interruption* hidden_;
  };

 private:
  /// What it throws leaves the work as a failed submission would.
  virtual void throw_if_due() = 0;

  static void ask_all();

  static inline thread_local Interruption* current_ = nullptr;
  Interruption* outer_;
};

/// Waits on a condition variable until `is_over()`, and polls meanwhile without the lock. If a poll throws,
/// the lock is not held.
template <class Signal, class Lock, class Condition>
void wait_interruptibly(Signal& signal, Lock& lock, const Condition& is_over) {
  while (!signal.wait_for(lock, Interruption::longest_sleep, is_over)) {
    lock.unlock();
    Interruption::poll();
    lock.lock();
  }
}

}  // namespace lockstep::runtime
