// What differs between the two libraries. `with_compiler.cpp` defines it for `Lockstep::lockstep`, and
// `without_compiler.cpp` for `Lockstep::runtime`.
#pragma once

#include <lockstep/device.h>

namespace lockstep::driver {

std::unique_ptr<backend::Backend> open_cpu(const DeviceOptions& options);
std::unique_ptr<backend::Backend> open_cuda(u32 index, const DeviceOptions& options);
std::unique_ptr<backend::Backend> open_vulkan(u32 index, const DeviceOptions& options);

/// Throws `Error` if the GPU's driver turns out to compile nothing.
Device after_a_trial(const Device& gpu);

}  // namespace lockstep::driver
