#include "backends/vulkan/context.h"

namespace lockstep::vulkan {

Context::Context(Gpu described) : gpu(std::move(described)), device(create_device(gpu)) {
#define LOCKSTEP_FIND(name) \
  name = reinterpret_cast<PFN_vk##name>(instance().GetDeviceProcAddr(device, "vk" #name));
  LOCKSTEP_VULKAN_DEVICE_FUNCTIONS(LOCKSTEP_FIND)
#undef LOCKSTEP_FIND
  GetDeviceQueue(device, gpu.queue_family, 0, &queue);
  watch_for_exit();
}

Context::~Context() {
  // Vulkan cannot stop a launch, so a device that is still running one is left to the end of the process.
  if (can_release() && !disposer.is_suspended()) DestroyDevice(device, nullptr);
}

}  // namespace lockstep::vulkan
