// A GPU's primary context, which Lockstep shares with any other CUDA code in the process.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/cuda/driver.h"
#include "backends/cuda/local_memory.h"
#include "runtime/turn_lock.h"

namespace lockstep::cuda {

/// Any thread may use it at any time.
class Context {
 public:
  /// Making a context takes a third of a second, so it is kept until the process ends.
  static Context& of(int device);

  ContextHandle handle() const { return handle_; }
  LocalMemory& local_memory() { return local_memory_; }

  /// Notes that nobody waits for the work on this stream any longer, since the wait was interrupted.
  void abandon(StreamHandle stream);
  /// Whether such work is still running.
  bool has_abandoned_work() noexcept;
  /// Waits for it, and can be interrupted. All new work must call this first, as it may use the same memory.
  void finish_abandoned_work();

  /// Waits for the streams of all libraries, and can be interrupted.
  void wait_for_all_streams();
  /// Held during Lockstep's own captures, since that wait would fail and end them. Take a device's turn
  /// first.
  runtime::TurnLock& capture_turn() { return capture_turn_; }

  /// Runs the driver's calls that free something, for destructors.
  ///
  /// Those calls wait for running kernels, so they are put off while abandoned work runs, which may be for
  /// ever. They leave another library's graph capture intact, and in a forked child they are dropped.
  void release(std::function<void()> calls) noexcept;
  /// Drops all later releases, for a process that is about to end while other threads may still run kernels.
  static void stop_releasing() { is_process_ending_ = true; }

 private:
  explicit Context(int device);

  static inline std::atomic<bool> is_process_ending_ = false;

  ContextHandle handle_ = nullptr;
  LocalMemory local_memory_;
  runtime::TurnLock capture_turn_;
  std::mutex mutex_;
  std::atomic<bool> may_have_abandoned_work_ = false;
  std::vector<StreamHandle> abandoned_;
  std::vector<std::function<void()>> postponed_;
};

/// Makes a context current on this thread for a while. One that stayed would choose the GPU for the thread's
/// later calls of the CUDA runtime.
class Current {
 public:
  explicit Current(const Context& context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  const Driver& driver_;
  std::optional<ContextHandle> displaced_;
};

/// The same, for calls that have nothing to do with any graph. While a thread captures one, the driver
/// otherwise refuses calls such as `cuMemFree`, and ends the capture.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Context& context) : current_(context) { driver_.swap_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver_.swap_capture_mode(&mode_); }

 private:
  const Driver& driver_ = driver();
  Current current_;
  CaptureMode mode_ = CaptureMode::Relaxed;
};

/// A driver's object. Destroying it needs no current context.
template <class Handle>
class Owned {
 public:
  using Release = Status (*)(Handle);

  Owned(Context& context, Release release) : context_(context), release_(release) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) context_.release([release = release_, handle = handle_] { release(handle); });
  }

  /// Where the call that creates the object puts it.
  Handle* receiver() { return &handle_; }
  Handle get() const { return handle_; }

 private:
  Context& context_;
  Release release_;
  Handle handle_ = nullptr;
};

}  // namespace lockstep::cuda
