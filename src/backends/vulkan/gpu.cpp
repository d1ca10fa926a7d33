#include "backends/vulkan/gpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/digest.h"
#include "support/float_mode.h"
#include "support/thread_pool.h"

namespace lockstep::vulkan {
namespace {

constexpr const char* reconvergence_extension = VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME;
constexpr u32 typical_compute_units = 32;

/// The structures in which features are both reported and asked for.
struct FeatureChain {
  explicit FeatureChain(bool with_reconvergence) {
    if (with_reconvergence) v13.pNext = &reconvergence;
  }
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;

  /// In the order of `Feature`, whose later ones are properties.
  std::array<VkBool32*, 7> optional() {
    return {&core.features.shaderFloat64,  &v12.shaderInt8,
            &core.features.shaderInt16,    &v12.storageBuffer8BitAccess,
            &v11.storageBuffer16BitAccess, &v12.shaderBufferInt64Atomics,
            &v12.shaderSharedInt64Atomics};
  }

  std::array<std::pair<const char*, VkBool32*>, 4> required() {
    return {{{"shaderInt64", &core.features.shaderInt64},
             {"bufferDeviceAddress", &v12.bufferDeviceAddress},
             {"vulkanMemoryModel", &v12.vulkanMemoryModel},
             {"maintenance4", &v13.maintenance4}}};
  }

  std::array<VkBool32*, 3> for_subgroups() {
    return {&v13.subgroupSizeControl, &v13.computeFullSubgroups,
            &reconvergence.shaderSubgroupUniformControlFlow};
  }

  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR reconvergence{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
};

class Survey {
 public:
  explicit Survey(VkPhysicalDevice handle)
      : extensions_(
            enumerate<VkExtensionProperties>(instance().EnumerateDeviceExtensionProperties, handle, nullptr)),
        gpu_{.handle = handle} {}

  Gpu describe() {
    const VkPhysicalDeviceProperties core = properties_with(nullptr);
    gpu_.type = core.deviceType;
    gpu_.traits.description = core.deviceName;
    if (core.apiVersion < VK_API_VERSION_1_3) return lacking("Vulkan 1.3");

    FeatureChain chain(has_extension(reconvergence_extension));
    instance().GetPhysicalDeviceFeatures2(gpu_.handle, &chain.core);
    for (const auto& [name, is_there] : chain.required()) {
      if (*is_there == VK_FALSE) return lacking(name);
    }
    const auto families =
        enumerate<VkQueueFamilyProperties>(instance().GetPhysicalDeviceQueueFamilyProperties, gpu_.handle);
    const auto family = std::ranges::find_if(
        families, [](const auto& one) { return (one.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
    if (family == families.end()) return lacking("a compute queue");
    gpu_.queue_family = static_cast<u32>(family - families.begin());

    properties_with(&v11_);
    instance().GetPhysicalDeviceMemoryProperties(gpu_.handle, &gpu_.memory);
    gpu_.limits = core.limits;
    gpu_.largest_buffer = v13_.maxBufferSize;
    gpu_.profile.is_hardware = gpu_.type != VK_PHYSICAL_DEVICE_TYPE_CPU;
    note_features(chain);
    choose_float_modes();
    fill_traits(core);
    return gpu_;
  }

 private:
  Gpu lacking(std::string_view what) {
    gpu_.why_unusable = fmt::format("{} lacks {}", gpu_.traits.description, what);
    return gpu_;
  }

  bool has_extension(std::string_view name) const {
    return std::ranges::any_of(extensions_, [&](const auto& one) { return one.extensionName == name; });
  }

  VkPhysicalDeviceProperties properties_with(void* more) const {
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, more};
    instance().GetPhysicalDeviceProperties2(gpu_.handle, &all);
    return all.properties;
  }

  void note_features(FeatureChain& chain) {
    std::size_t bit = 0;
    for (const VkBool32* is_there : chain.optional()) gpu_.features[bit++] = *is_there != VK_FALSE;
    for (const VkBool32 is_there :
         {v12_.shaderSignedZeroInfNanPreserveFloat32, v12_.shaderSignedZeroInfNanPreserveFloat64,
          v12_.shaderRoundingModeRTEFloat32, v12_.shaderRoundingModeRTEFloat64}) {
      gpu_.features[bit++] = is_there != VK_FALSE;
    }
    constexpr VkSubgroupFeatureFlags operations =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    gpu_.profile.has_subgroups_of_32 =
        std::ranges::all_of(chain.for_subgroups(), [](const VkBool32* flag) { return *flag != VK_FALSE; }) &&
        (v11_.subgroupSupportedOperations & operations) == operations &&
        v13_.minSubgroupSize <= subgroup_size && v13_.maxSubgroupSize >= subgroup_size &&
        (v13_.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
        v13_.maxComputeWorkgroupSubgroups >= limits::workgroup_invocations / subgroup_size;
  }

  void choose_float_modes() {
    Profile& profile = gpu_.profile;
    const bool keeps_f32 = v12_.shaderDenormPreserveFloat32 != VK_FALSE;
    const bool keeps_f64 = v12_.shaderDenormPreserveFloat64 != VK_FALSE;
    const bool may_differ = v12_.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    profile.asks_for_f32_subnormals = keeps_f32 && (may_differ || keeps_f64);
    profile.asks_for_f64_subnormals = keeps_f64 && (may_differ || keeps_f32);
  }

  u32 count_compute_units() const {
    if (!gpu_.profile.is_hardware) return available_threads();
    if (has_extension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
      VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
      properties_with(&nvidia);
      return nvidia.shaderSMCount;
    }
    return typical_compute_units;
  }

  void fill_traits(const VkPhysicalDeviceProperties& core) {
    Traits& traits = gpu_.traits;
    for (const VkMemoryHeap& heap : std::span(gpu_.memory.memoryHeaps, gpu_.memory.memoryHeapCount)) {
      if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
        traits.memory_bytes = std::max<u64>(traits.memory_bytes, heap.size);
    }
    traits.is_software = !gpu_.profile.is_hardware;
    traits.description +=
        fmt::format("{}, {} GiB", traits.is_software ? ", software" : "", traits.memory_bytes >> 30);
    traits.driver = fmt::format("{} {}", v12_.driverName, v12_.driverInfo);
    // A layer or a driver's setting can take features away, and cached code is not checked against them
    // again.
    traits.target = fmt::format(
        "spirv {} {:x}:{:x} {} {} {} {} {:x} {}", core.deviceName, core.vendorID, core.deviceID,
        traits.driver, core.driverVersion, to_hex(std::as_bytes(std::span(core.pipelineCacheUUID))),
        gpu_.profile.asks_for_f32_subnormals, gpu_.features.to_ulong(), gpu_.profile.has_subgroups_of_32);
    traits.kind = DeviceKind::Gpu;
    traits.compute_units = count_compute_units();
  }

  std::vector<VkExtensionProperties> extensions_;
  VkPhysicalDeviceVulkan13Properties v13_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v13_};
  VkPhysicalDeviceVulkan11Properties v11_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12_};
  Gpu gpu_;
};

}  // namespace

std::vector<Gpu> find_gpus() {
  const DefaultFloatMode for_the_drivers_threads;
  std::vector<Gpu> gpus;
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(instance().EnumeratePhysicalDevices, instance().handle))
    gpus.push_back(Survey(handle).describe());
  std::ranges::stable_sort(gpus, {}, [](const Gpu& gpu) {
    return std::tuple(!gpu.why_unusable.empty(), gpu.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                      gpu.type == VK_PHYSICAL_DEVICE_TYPE_CPU);
  });
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].traits.name = fmt::format("vulkan:{}", i);
  return gpus;
}

VkDevice create_device(const Gpu& gpu) {
  const DefaultFloatMode for_the_drivers_threads;
  const bool has_subgroups = gpu.profile.has_subgroups_of_32;
  FeatureChain chain(has_subgroups);
  std::size_t bit = 0;
  for (VkBool32* wanted : chain.optional()) *wanted = gpu.features[bit++] ? VK_TRUE : VK_FALSE;
  for (const auto& [name, wanted] : chain.required()) *wanted = VK_TRUE;
  for (VkBool32* wanted : chain.for_subgroups()) *wanted = has_subgroups ? VK_TRUE : VK_FALSE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = gpu.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &chain.core,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = has_subgroups ? 1U : 0U,
                                   .ppEnabledExtensionNames = &reconvergence_extension};
  VkDevice device = nullptr;
  check(instance().CreateDevice(gpu.handle, &request, nullptr, &device), "open the device");
  return device;
}

}  // namespace lockstep::vulkan
