// Work that takes several launches of one program: grid barriers through a launcher of your own, and
// fixpoints.
#pragma once

#include <lockstep/device.h>

namespace lockstep {

/// One launch of a program without grid barriers. All of it is valid only during the call that it is passed
/// to.
struct SingleLaunch {
  /// The same for every launch of one kernel. It has the kernel's parameters, with `out` and `scratch` as
  /// `inout`, and two more.
  const Program& program;
  /// For `Kernel::run` or `CommandList::launch`: a scalar or a resident buffer for each parameter, and then
  /// the `Grid`.
  std::span<const Argument> arguments;
  Extent groups;  ///< The whole grid, every time.
  u32 number;     ///< From 0.
};

/// Runs the launch, and returns when it has ended.
using Launcher = std::function<void(const SingleLaunch&)>;

/// `Kernel::run`, but split at the grid barriers, with each launch left to `launcher`. The data stays on the
/// kernel's device in between.
Results run_split(const Kernel& kernel, std::span<const Argument> arguments, const Launcher& launcher);

/// After each pass, the buffer of the `out` or `inout` parameter `from` is copied to that of the `in`
/// parameter `to`.
struct Feedback {
  std::string from;
  std::string to;
};

struct FixpointOptions {
  u64 max_passes = ~u64{0};  ///< By default it goes on until it converges.
  std::vector<Feedback> feedback;
  /// If set, names an `out u32[1]` parameter that the kernel makes non-zero when it changes something. It
  /// gets no argument. Otherwise a pass changes something if the bytes of an `inout` buffer, or of a
  /// feedback's target, differ afterwards.
  std::string changed_flag;
};

struct Fixpoint {
  u64 passes = 0;
  bool changed = false;    ///< Some pass changed something.
  bool converged = false;  ///< The last pass changed nothing. If false, the budget ended first.
};

/// Launches the kernel until a pass changes nothing, or `max_passes` have run. The arguments are those of
/// `CommandList::launch`, and the data stays in their buffers.
Fixpoint run_to_fixpoint(const Kernel& kernel, const FixpointOptions& options,
                         std::span<const Argument> arguments);
template <class... Types>
  requires Arguments<Types...>
Fixpoint run_to_fixpoint(const Kernel& kernel, const FixpointOptions& options, const Types&... arguments) {
  const std::array<Argument, sizeof...(Types)> list{Argument(arguments)...};
  return run_to_fixpoint(kernel, options, std::span<const Argument>(list));
}

}  // namespace lockstep
