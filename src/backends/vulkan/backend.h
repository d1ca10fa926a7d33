// GPUs of any maker, through a Vulkan loader that is opened at run time.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::vulkan {

/// A line for each device (`vulkan:N`), or one (`vulkan`) that says why there is none.
std::vector<DeviceListing> list_devices();

/// Throws `Error` if this device is absent.
std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options);

/// The same without the compiler.
std::unique_ptr<backend::Backend> make_runner(u32 index, const DeviceOptions& options);

// These need no driver.

/// A packed list of `Code`, the fastest first.
std::vector<std::byte> code_for_bundle(const Program& program);

/// The kernels of `probes.h`, which a bundle carries as helpers.
inline constexpr std::array<std::string_view, 5> probe_names = {"floats<f32>", "floats<f64>", "zeros",
                                                                "conversions", "long_loop"};
Program probe_kernel(std::string_view name);
/// A packed `Code`.
std::vector<std::byte> probe_for_bundle(const Program& probe);

}  // namespace lockstep::vulkan
