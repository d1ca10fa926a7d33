#include "cli/verifier.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <condition_variable>
#include <cstdio>
#include <thread>

#include "backends/reference/backend.h"
#include "backends/reference/interpreter.h"
#include "cli/inputs.h"
#include "ir/codes.h"
#include "support/stopwatch.h"

namespace lockstep::cli {
namespace {

// About the most that a CPU thread or a GPU's multiprocessor runs.
constexpr f64 steps_a_second = 2e10;
constexpr std::chrono::milliseconds between_updates{250};

/// A line on standard error for as long as it lives. Its own thread writes it, since one workgroup may take
/// all the time.
class ProgressLine final : public reference::Observer {
 public:
  explicit ProgressLine(Extent groups) : groups_(u64{groups.x} * groups.y * groups.z) {}

  void begin_grid_phase() override { started_ = 0; }
  void begin_workgroup() override { ++started_; }

 private:
  void show_until(const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    do {
      std::fprintf(stderr, "\rverifying: workgroup %" PRIu64 " of %" PRIu64 ", %.0f s\x1b[K", started_.load(),
                   groups_, verifying_.seconds());
    } while (!std::condition_variable_any().wait_for(lock, stop, between_updates,
                                                     [&] { return stop.stop_requested(); }));
    std::fputs("\r\x1b[K", stderr);
  }

  u64 groups_;
  std::atomic<u64> started_ = 0;
  Stopwatch verifying_;
  std::jthread writer_{[this](const std::stop_token& stop) { show_until(stop); }};
};

}  // namespace

Device open_verifier(const Options& options, const Traits& checked, f64 seconds) {
  const DeviceOptions bounds{.step_budget = options.number(steps_option.name, 0, 1, ~u64{0})};
  // On top of the default budget come all the steps that the device could have taken in its time. Only
  // a loop that its compiler has removed, or that does not end here, takes more.
  const u64 more_steps =
      bounds.step_budget != 0 ? 0 : static_cast<u64>(seconds * checked.compute_units * steps_a_second);
  const auto interpret = [more_steps, device = checked.name](reference::Job job) {
    job.step_budget += more_steps;
    std::optional<ProgressLine> progress;
    if (isatty(STDERR_FILENO) != 0) progress.emplace(job.groups);
    try {
      reference::interpret(job, {}, progress ? &*progress : nullptr);
    } catch (const Error& error) {
      if (error.code() != codes::out_of_steps.id) throw;
      throw Error(
          codes::out_of_steps,
          fmt::format("nothing is verified: the kernel ended on {}, but {}", device, error.message()),
          fmt::format("if the kernel is only long, allow more, as with `--steps {}`; if this loop waits for "
                      "another invocation, let it give up and finish alone.",
                      std::min(job.step_budget, ~u64{0} / 100) * 100),
          error.location());
    }
  };
  return Device(reference::make_backend(bounds, interpret), bounds);
}

}  // namespace lockstep::cli
