// Keeps valid IR away from the faults of LLVM's NVPTX code generator and of NVIDIA's assembler.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cuda {

/// Rewrites the instructions that would be miscompiled. It must run last, as the optimizer would undo it.
void avoid_nvptx_faults(codegen::Ir& ir);

}  // namespace lockstep::cuda
