// The Vulkan loader, which is opened at its first use, and the one instance of the process.
//
// A software driver computes on threads that inherit the floating-point mode of whichever call starts them,
// and any driver may fold constants in its caller's. So those calls are made under `DefaultFloatMode`.
#pragma once

#define VK_NO_PROTOTYPES
#include <lockstep/types.h>
#include <vulkan/vulkan_core.h>

#include <string>
#include <type_traits>
#include <vector>

// clang-format off
#define LOCKSTEP_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
  X(CreateDevice) X(GetDeviceProcAddr)
// clang-format on

#define LOCKSTEP_VULKAN_POINTER(name) PFN_vk##name name = nullptr;

namespace lockstep::vulkan {

struct Instance {
  VkInstance handle = nullptr;
  LOCKSTEP_VULKAN_INSTANCE_FUNCTIONS(LOCKSTEP_VULKAN_POINTER)
};

/// Throws `Error` if there is no loader or no driver.
const Instance& instance();

/// Whether this is a forked child of the process that made the instance. It must not call the driver.
bool is_forked();

/// Whether a destructor may call the driver. That is not so in such a child, nor once the process is exiting:
/// a static `Device` may be destroyed after the driver's own exit handlers have run.
bool can_release();
/// Call this once the driver has made a device, so that the end of `can_release` comes before those handlers.
void watch_for_exit();

/// Throws `Error` for a failure: "the Vulkan driver could not ACTION". Under `LOCKSTEP_VULKAN_VALIDATE`,
/// throws `InternalError` if the validation layers have found a fault since the last call.
void check(VkResult result, const char* action);

/// Calls a function that is first asked for a count, and then for that many items. None, if it fails.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  u32 count = 0;
  const auto ask = [&](Item* into) {
    if constexpr (std::is_void_v<decltype(function(arguments..., &count, into))>) {
      function(arguments..., &count, into);
    } else if (function(arguments..., &count, into) < VK_SUCCESS) {
      count = 0;
    }
  };
  ask(nullptr);
  std::vector<Item> items(count);
  if (count != 0) ask(items.data());
  items.resize(count);
  return items;
}

}  // namespace lockstep::vulkan
