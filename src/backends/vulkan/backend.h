// GPUs of any maker, through a Vulkan loader that is opened at run time.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::vulkan {

/// A line for each device (`vulkan:N`), or one (`vulkan`) that says why there is none.
std::vector<DeviceListing> list_devices();

/// Throws `Error` if this device is absent.
std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options);

}  // namespace lockstep::vulkan
