// Where a thread's launches, fills and copies go, if they are not to run at once: to a CUDA stream, or into a
// recording. So the code that prepares a call is the same in each case.
#pragma once

#include "binding.h"
#include "runtime/launch_queue.h"

namespace lockstep::python {

struct LaunchRequest {
  const Kernel& kernel;
  std::span<const Argument> arguments;
  nb::handle owner = Py_None;  ///< Keeps the host's arrays among the arguments.
  /// `None`, or a tuple. Its first item is called with a failure and the tuple, and gives the error to raise.
  nb::handle context = Py_None;
  nb::handle printer = Py_None;  ///< Takes what the kernel prints, in place of `sys.stdout`.
};

class Route {
 public:
  enum class Kind : u8 { Queued, Captured, Recorded };

  Route() = default;
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  virtual ~Route() = default;

  /// Null if the thread's work runs at once.
  static Route* current() { return current_; }
  static bool is_recording() { return current_ != nullptr && current_->kind() == Kind::Recorded; }
  /// Gives the one that it replaces.
  static Route* replace(Route* route) { return std::exchange(current_, route); }

  virtual Kind kind() const = 0;

  // Each gives false if the caller is to do the work itself, and wait.
  virtual bool launch(const LaunchRequest& request) = 0;
  virtual bool fill(const AnyBuffer& to, Scalar element) = 0;
  virtual bool copy(const AnyBuffer& to, const AnyBuffer& from) = 0;
  virtual bool write(const AnyBuffer& /*to*/, nb::handle /*array*/) { return false; }
  virtual bool read(nb::handle /*array*/, const AnyBuffer& /*from*/) { return false; }

 private:
  static inline thread_local Route* current_ = nullptr;
};

/// Launches the kernel on the thread's route. Only a launch that ran at once has results.
std::optional<Results> launch(const LaunchRequest& request);
void fill(const AnyBuffer& to, Scalar element);

/// A hold on a Python object, which any thread may drop without the GIL.
runtime::LaunchContext shared(nb::handle object);
/// Completes those drops.
void release_dropped_objects();

/// Gives text to a `LaunchRequest::printer`.
void print_with(nb::handle printer, std::string_view text);

}  // namespace lockstep::python
