#include "backends/vulkan/backend.h"

#include <fmt/core.h>

#include "backends/vulkan/runner.h"
#include "runtime/codes.h"

namespace lockstep::vulkan {

Gpu usable_gpu(u32 index) {
  std::vector<Gpu> gpus = find_gpus();
  if (index >= gpus.size()) {
    throw Error(codes::device_unavailable,
                fmt::format("there is no `vulkan:{}`: the drivers show {} devices", index, gpus.size()),
                "choose a device that `lockstep devices` lists.");
  }
  if (!gpus[index].why_unusable.empty())
    throw Error(codes::device_unavailable, gpus[index].why_unusable,
                "update the driver, or use the device `cpu`.");
  return std::move(gpus[index]);
}

std::vector<DeviceListing> list_devices() {
  std::vector<DeviceListing> listings;
  try {
    for (const Gpu& gpu : find_gpus()) {
      const bool is_usable = gpu.why_unusable.empty();
      listings.push_back({gpu.traits.name, is_usable, is_usable ? gpu.traits.description : gpu.why_unusable});
    }
  } catch (const Error& error) {
    return {{"vulkan", false, error.message()}};
  }
  if (listings.empty()) return {{"vulkan", false, "the Vulkan drivers show no device"}};
  return listings;
}

std::unique_ptr<backend::Backend> make_runner(u32 index, const DeviceOptions& options) {
  return std::make_unique<Runner>(usable_gpu(index), options);
}

}  // namespace lockstep::vulkan
