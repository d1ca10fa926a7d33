// Programs as vector code on the host's cores.
#pragma once

#include <lockstep/backend.h>

#include "backends/llvm/processor.h"

namespace lockstep::cpu {

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options);

/// Keeps to the instructions of `processor`, all of which the host must have.
std::unique_ptr<backend::Backend> make_backend_for(const codegen::Processor& processor,
                                                   const DeviceOptions& options);

/// What such a back end compiles, and what a bundle holds. The processor need not be the host's.
std::vector<std::byte> code_for(const Program& program, const codegen::Processor& processor);

}  // namespace lockstep::cpu
