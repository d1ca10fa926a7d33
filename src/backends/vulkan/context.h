// An open device: its handles and functions.
#pragma once

#include <atomic>

#include "backends/vulkan/gpu.h"
#include "backends/vulkan/owned.h"

// clang-format off
#define LOCKSTEP_VULKAN_DEVICE_FUNCTIONS(X) \
  X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueWaitIdle) \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory) X(GetBufferDeviceAddress) \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline) \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData) \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) \
  X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
  X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CreateFence) X(DestroyFence) X(ResetFences) X(GetFenceStatus) \
  X(WaitForFences) X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdFillBuffer) X(CmdBindPipeline) \
  X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch)
// clang-format on

namespace lockstep::vulkan {

class Context {
 public:
  explicit Context(Gpu described);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  template <class Handle, class Request>
  using Create = VkResult(VKAPI_PTR*)(VkDevice, const Request*, const VkAllocationCallbacks*, Handle*);

  template <class Handle, class Request>
  Owned<Handle> make(Create<Handle, Request> create, typename Owned<Handle>::Destroy destroy,
                     const Request& request, const char* action) const {
    Handle handle = nullptr;
    const VkResult result = create(device, &request, nullptr, &handle);
    Owned<Handle> owned(device, result == VK_SUCCESS ? handle : nullptr, destroy, disposer);
    check(result, action);
    return owned;
  }

  const Gpu gpu;
  VkDevice device;
  VkQueue queue = nullptr;
  mutable std::atomic<u32> allocations = 0;  ///< Of device memory, now alive.
  mutable Disposer disposer;
  LOCKSTEP_VULKAN_DEVICE_FUNCTIONS(LOCKSTEP_VULKAN_POINTER)
};

}  // namespace lockstep::vulkan
