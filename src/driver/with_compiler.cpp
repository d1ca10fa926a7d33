#include <lockstep/text.h>

#include <chrono>

#include "backends/cpu/backend.h"
#include "backends/cuda/backend.h"
#include "backends/vulkan/backend.h"
#include "driver/built_in.h"
#include "runtime/state.h"
#include "support/fork.h"

namespace lockstep::driver {

std::unique_ptr<backend::Backend> open_cpu(const DeviceOptions& options) {
  return cpu::make_backend(options);
}

std::unique_ptr<backend::Backend> open_cuda(u32 index, const DeviceOptions& options) {
  return cuda::make_backend(index, options);
}

std::unique_ptr<backend::Backend> open_vulkan(u32 index, const DeviceOptions& options) {
  return vulkan::make_backend(index, options);
}

// A driver may start and still compile nothing, as under `CUDA_DISABLE_PTX_JIT`. Lockstep's cache or the
// driver's own would hide that until the first new kernel, so the trial is a kernel that neither has seen.
Device after_a_trial(const Device& gpu) {
  const auto novelty = static_cast<u32>(std::chrono::system_clock::now().time_since_epoch().count());
  const Program trial = parse(
      "kernel trial(r: out u32[1]) workgroup(1) threads(1) { r[0] = " + std::to_string(novelty) + "; }");
  backend::Backend& backend = *runtime::Access::state(gpu)->backend;
  const ForkDelay delay;  // A compiler has locks of its own.
  backend.load(trial, backend.compile(trial));
  return gpu;
}

}  // namespace lockstep::driver
