// The interpreter as a device.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::reference {

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options);

}  // namespace lockstep::reference
