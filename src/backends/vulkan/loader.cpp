#include "backends/vulkan/loader.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "runtime/codes.h"
#include "support/environment.h"
#include "support/float_mode.h"
#include "support/fork.h"

namespace lockstep::vulkan {
namespace {

constexpr u32 never = ~u32{0};
std::atomic<u32> loaded_in = never;
std::atomic<bool> is_exiting = false;

// The layers report on the thread of the faulty call.
thread_local std::string validation_report;

VKAPI_ATTR VkBool32 VKAPI_CALL note_fault(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                          VkDebugUtilsMessageTypeFlagsEXT /*kind*/,
                                          const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  if (validation_report.empty()) validation_report = data->pMessage;
  return VK_FALSE;
}

std::string describe(VkResult result) {
  if (result == VK_ERROR_DEVICE_LOST) return "the device is lost";
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) return "it is out of device memory";
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY) return "it is out of host memory";
  if (result == VK_ERROR_INITIALIZATION_FAILED) return "its initialization failed";
  return fmt::format("VkResult {}", static_cast<int>(result));
}

[[noreturn]] void throw_unavailable(const std::string& why, const std::string& what_to_install) {
  throw Error(codes::device_unavailable, why, "install " + what_to_install + ", or use the device `cpu`.");
}

// Neither the library nor the instance is ever released: drivers keep threads and handlers of their own.
Instance make_instance() {
  const DefaultFloatMode for_the_drivers_threads;
  void* const library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw_unavailable("there is no Vulkan loader (libvulkan.so.1)", "`libvulkan1`");
  const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"));

  const bool validates = is_switched_on("LOCKSTEP_VULKAN_VALIDATE");
  const char* const layer = "VK_LAYER_KHRONOS_validation";
  const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Lockstep",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application,
                                     .enabledLayerCount = validates ? 1U : 0U,
                                     .ppEnabledLayerNames = &layer,
                                     .enabledExtensionCount = validates ? 1U : 0U,
                                     .ppEnabledExtensionNames = &extension};
  Instance made;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(
      &request, nullptr, &made.handle);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    throw_unavailable("LOCKSTEP_VULKAN_VALIDATE is set, and the validation layers are missing",
                      "`vulkan-validationlayers`");
  }
  if (result != VK_SUCCESS) {
    throw_unavailable(result == VK_ERROR_INCOMPATIBLE_DRIVER
                          ? "the Vulkan loader finds no driver"
                          : "the Vulkan loader starts no driver: " + describe(result),
                      "the GPU's Vulkan driver");
  }
  loaded_in = fork_generation();

#define LOCKSTEP_FIND(name) made.name = reinterpret_cast<PFN_vk##name>(find(made.handle, "vk" #name));
  LOCKSTEP_VULKAN_INSTANCE_FUNCTIONS(LOCKSTEP_FIND)
#undef LOCKSTEP_FIND
  if (!validates) return made;

  const VkDebugUtilsMessengerCreateInfoEXT listener{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = note_fault};
  const auto listen = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      find(made.handle, "vkCreateDebugUtilsMessengerEXT"));
  VkDebugUtilsMessengerEXT messenger = nullptr;
  check(listen(made.handle, &listener, nullptr, &messenger), "start its validation");
  return made;
}

}  // namespace

const Instance& instance() {
  if (is_forked()) {
    throw Error(codes::lost_in_fork, "Vulkan was started before `fork`, and does not work in the child",
                "open Vulkan devices only after forking, or use the device `cpu` in the child.");
  }
  static const Instance made = make_instance();
  return made;
}

bool is_forked() { return loaded_in != never && loaded_in != fork_generation(); }

bool can_release() { return !is_forked() && !is_exiting; }

void watch_for_exit() {
  [[maybe_unused]] static const int registered = std::atexit([] { is_exiting = true; });
}

void check(VkResult result, const char* action) {
  if (!validation_report.empty()) throw InternalError(std::exchange(validation_report, {}));
  if (result >= VK_SUCCESS) return;
  throw Error(
      codes::device_failed, fmt::format("the Vulkan driver could not {}: {}", action, describe(result)),
      result == VK_ERROR_DEVICE_LOST
          ? "open the device again. If the system resets a GPU that is busy for long, launch less at once."
          : "update the driver, or use the device `cpu`.");
}

}  // namespace lockstep::vulkan
