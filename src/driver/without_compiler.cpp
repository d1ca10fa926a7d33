#include "backends/cpu/runner.h"
#include "backends/cuda/backend.h"
#include "backends/vulkan/backend.h"
#include "driver/built_in.h"
#include "runtime/default_launch.h"

std::optional<std::string> lockstep::runtime::size_text(const ProgramData& /*program*/,
                                                        const SizeExpression& /*size*/) {
  return std::nullopt;
}

namespace lockstep::driver {

std::unique_ptr<backend::Backend> open_cpu(const DeviceOptions& options) {
  return std::make_unique<cpu::Runner>(options);
}

std::unique_ptr<backend::Backend> open_cuda(u32 index, const DeviceOptions& options) {
  return cuda::make_runner(index, options);
}

std::unique_ptr<backend::Backend> open_vulkan(u32 index, const DeviceOptions& options) {
  return vulkan::make_runner(index, options);
}

// There is no kernel to try it with.
Device after_a_trial(const Device& gpu) { return gpu; }

}  // namespace lockstep::driver
