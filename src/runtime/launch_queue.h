// Launches that nobody waits for. The Python package queues them on the CUDA stream of its caller.
#pragma once

#include <lockstep/kernel.h>

#include "runtime/block_cache.h"

namespace lockstep::runtime {

/// Whatever the caller needs in order to explain a launch's failure.
using LaunchContext = std::shared_ptr<const void>;

/// The failure of a launch that need not belong to the call which throws it.
class LaunchFailure : public Error {
 public:
  LaunchFailure(const Error& error, LaunchContext context) : Error(error), context_(std::move(context)) {}

  const LaunchContext& context() const { return context_; }

 private:
  LaunchContext context_;
};

/// Runs commands in order. Once a launch has failed, later ones do nothing until its failure has been thrown.
class LaunchQueue : public BlockSource {
 public:
  /// Whether the commands go into a graph, which may run at any later time, and any number of times.
  virtual bool is_capturing() const = 0;
  /// Keeps this for as long as the commands may run, unless the order of the device's work protects it.
  virtual void hold(std::shared_ptr<const void> used) = 0;
  /// Takes launches, fills and copies. A launch's log is not bound, since the queue has one.
  virtual void add(std::span<const backend::Command> commands, const LaunchContext& context) = 0;
  /// Takes launches that cannot fail, and that must run even after a failure.
  virtual void add_cleanup(std::span<const backend::Command> commands) = 0;
};

/// Why a launch needs the host's help.
enum class Obstacle : u8 { None, HostMemory, Prints, Appends, Splits, MayNeedMemory };

/// Checks the arguments as `Kernel::run` does. Nothing is queued if there is an obstacle.
Obstacle queue_launch(const Kernel& handle, std::span<const Argument> arguments, LaunchQueue& queue,
                      const LaunchContext& context);

/// A launch that is one command, and needs no memory but its arguments'. It does not keep those.
struct PreparedLaunch {
  Kernel kernel;
  std::vector<backend::Binding> bindings;
  Extent groups;
};

/// Nothing for any other launch.
std::optional<PreparedLaunch> prepare_launch(const Kernel& handle, std::span<const Argument> arguments);

/// The buffers are of the queue's device, and suit each other.
void queue_fill(const AnyBuffer& to, Scalar element, LaunchQueue& queue);
void queue_copy(const AnyBuffer& to, const AnyBuffer& from, LaunchQueue& queue);

}  // namespace lockstep::runtime
