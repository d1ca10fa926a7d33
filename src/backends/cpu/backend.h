// Programs as vector code on the host's cores.
#pragma once

#include <lockstep/backend.h>

#include "backends/llvm/processor.h"

namespace lockstep::cpu {

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options);

/// Keeps to the instructions of `processor`, all of which the host must have.
std::unique_ptr<backend::Backend> make_backend_for(const codegen::Processor& processor,
                                                   const DeviceOptions& options);

}  // namespace lockstep::cpu
