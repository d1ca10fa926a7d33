#include "driver/auto_device.h"

#include <algorithm>

#include "driver/built_in.h"
#include "runtime/state.h"
#include "support/fork.h"

namespace lockstep::driver {
namespace {

// Round figures for one core with vector units, and for a data-centre GPU. Asking the GPU for its own would
// cost much of the start-up that is being weighed.
constexpr double core_operations_per_second = 2e10;
constexpr double core_bytes_per_second = 1e10;
constexpr double host_bytes_per_second = 1e11;
constexpr double gpu_operations_per_second = 1e13;
constexpr double gpu_bytes_per_second = 1.5e12;
constexpr double transfer_bytes_per_second = 1.2e10;
constexpr double gpu_start_seconds = 0.5;
constexpr double gpu_load_seconds = 0.05;
constexpr double gpu_round_trip_seconds = 40e-6;

/// By how much a GPU that is ready should beat the CPU. Negative if it should lose.
double seconds_saved(const Workload& work, u32 threads) {
  const double on_cpu =
      std::max(work.operations / (threads * core_operations_per_second),
               work.memory_bytes / std::min(threads * core_bytes_per_second, host_bytes_per_second));
  const double on_gpu =
      std::max(work.operations / gpu_operations_per_second, work.memory_bytes / gpu_bytes_per_second);
  return on_cpu - (on_gpu + work.transfer_bytes / transfer_bytes_per_second + gpu_round_trip_seconds);
}

std::optional<Device> try_to_open(const std::function<Device()>& open) {
  try {
    return open();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Pays for a start or a load once the runs so far would have saved as much, which is never worse than twice
/// the best choice in hindsight.
class GpuOffload final : public runtime::Offload {
 public:
  GpuOffload(u32 threads, std::function<Device()> open_gpu)
      : threads_(threads), open_gpu_(std::move(open_gpu)) {}

  std::optional<Device> faster_device(const Workload& work, bool is_loaded) override {
    const double saved = seconds_saved(work, threads_);
    if (saved <= 0) return std::nullopt;
    const ForkSafeLock lock(mutex_);
    if (opened_in_ && *opened_in_ != fork_generation()) return std::nullopt;
    if (!is_loaded) {
      forgone_seconds_ += saved;
      if (forgone_seconds_ < gpu_load_seconds + (opened_in_ ? 0 : gpu_start_seconds)) return std::nullopt;
      forgone_seconds_ = 0;
    }
    if (!opened_in_) {
      gpu_ = try_to_open(open_gpu_);
      opened_in_ = fork_generation();
    }
    return gpu_;
  }

 private:
  u32 threads_;
  std::function<Device()> open_gpu_;
  std::mutex mutex_;
  double forgone_seconds_ = 0;
  std::optional<u32> opened_in_;  // The process that tried, as a GPU does not survive `fork`.
  std::optional<Device> gpu_;
};

}  // namespace

Device choose_device(const Device& cpu, const std::optional<Workload>& workload,
                     std::function<Device()> open_gpu) {
  const u32 threads = cpu.traits().compute_units;
  if (!workload) {
    runtime::Access::state(cpu)->offload = std::make_unique<GpuOffload>(threads, std::move(open_gpu));
    return cpu;
  }
  if (seconds_saved(*workload, threads) <= gpu_start_seconds) return cpu;
  const std::optional<Device> gpu = try_to_open([&] { return after_a_trial(open_gpu()); });
  return gpu && workload->transfer_bytes < static_cast<double>(gpu->traits().memory_bytes) ? *gpu : cpu;
}

}  // namespace lockstep::driver
