// Ends calls that take too long, such as the launch of a kernel whose loop never ends.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

namespace lockstep {

namespace runtime {
class Interruption;
}

/// What a call throws when a `StopWhen` has ended it. It is no `Error`, since nothing has failed.
class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("the call was stopped before it had finished") {}
};

/// While this local variable lives, its thread asks `should_stop` before each submission, and many times a
/// second while it runs or waits for one. If the answer is true, the call throws `Stopped`.
///
/// The device, its kernels and its buffers stay usable, but what the call was writing is unspecified.
class StopWhen {
 public:
  [[nodiscard]] explicit StopWhen(std::function<bool()> should_stop);
  StopWhen(const StopWhen&) = delete;
  StopWhen& operator=(const StopWhen&) = delete;
  ~StopWhen();

 private:
  std::unique_ptr<runtime::Interruption> interruption_;
};

/// While this local variable lives, its thread asks none of the conditions that existed before it. It is for
/// work that must not be left half done.
class Unstoppable {
 public:
  [[nodiscard]] Unstoppable();
  Unstoppable(const Unstoppable&) = delete;
  Unstoppable& operator=(const Unstoppable&) = delete;
  ~Unstoppable();

 private:
  struct Shield;
  std::unique_ptr<Shield> shield_;
};

}  // namespace lockstep
