// The interpreter as a device.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::reference {

struct Job;

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options);

/// The same device, but with `run` called for each launch in place of `interpret`.
std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options,
                                               std::function<void(const Job&)> run);

}  // namespace lockstep::reference
