// NVIDIA GPUs, through a driver that is loaded at run time.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::cuda {

/// A line for each GPU (`cuda:N`), or one (`cuda`) that says why there is none. Creates no context.
std::vector<DeviceListing> list_devices();

/// Throws `Error` if this GPU is absent.
std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options);

}  // namespace lockstep::cuda
