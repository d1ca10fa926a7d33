// Respells the PTX instructions that NVIDIA's assembler, which is also in its driver, gets wrong.
#pragma once

#include <string>

namespace lockstep::cuda {

/// LLVM's code generator chooses these instructions by itself, so they cannot be avoided in its IR.
std::string avoid_ptxas_faults(std::string_view ptx);

}  // namespace lockstep::cuda
