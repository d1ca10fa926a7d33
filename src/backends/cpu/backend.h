// Programs as vector code on the host's cores.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::cpu {

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options);

}  // namespace lockstep::cpu
