// What a Vulkan driver says about its devices.
#pragma once

#include <lockstep/backend.h>

#include "backends/vulkan/loader.h"
#include "backends/vulkan/profile.h"

namespace lockstep::vulkan {

struct Gpu {
  VkPhysicalDevice handle = nullptr;
  VkPhysicalDeviceType type{};
  Traits traits;
  std::string why_unusable;  ///< If this is not empty, the rest is unknown.

  u32 queue_family = 0;
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  u64 largest_buffer = 0;
  Features features;
  /// Before any check: its floats have every flaw, and it cuts loops.
  Profile profile;
};

/// Discrete GPUs first, and software last. Throws `Error` if there is no loader or no driver.
std::vector<Gpu> find_gpus();

/// A logical device with one queue, and all of `gpu.features`.
VkDevice create_device(const Gpu& gpu);

}  // namespace lockstep::vulkan
