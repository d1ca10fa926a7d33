// Emits a lowered program as the function that each CUDA thread runs.
#pragma once

#include "backends/llvm/ir.h"
#include "lower/gpu_threads.h"

namespace lockstep::cuda {

void emit_kernel(codegen::Ir& ir, const lower::ThreadProgram& program, u32 architecture,
                 bool has_short_buffers);

}  // namespace lockstep::cuda
