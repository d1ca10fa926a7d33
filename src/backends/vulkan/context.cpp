#include "backends/vulkan/context.h"

namespace lockstep::vulkan {

Context::Context(Gpu described) : gpu(std::move(described)), device(create_device(gpu)) {
#define LOCKSTEP_FIND(name) \
  name = reinterpret_cast<PFN_vk##name>(instance().GetDeviceProcAddr(device, "vk" #name));
  LOCKSTEP_VULKAN_DEVICE_FUNCTIONS(LOCKSTEP_FIND)
#undef LOCKSTEP_FIND
  GetDeviceQueue(device, gpu.queue_family, 0, &queue);
}

Context::~Context() {
  // Vulkan cannot stop a launch, so a device that is still running one is left to the end of the process.
  if (!is_forked() && !disposer.is_suspended()) DestroyDevice(device, nullptr);
}

}  // namespace lockstep::vulkan
