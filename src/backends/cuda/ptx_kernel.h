// Emits a lowered program as the function that each CUDA thread runs.
#pragma once

#include "backends/llvm/ir.h"
#include "lower/predicate.h"

namespace lockstep::cuda {

struct ThreadProgram {
  lower::Predicated code;
  u32 threads;            ///< Of a block: the workgroup, or that in whole warps.
  bool may_lose_threads;  ///< Some may end while others go on to a barrier.
  /// A thread runs several invocations, which a branch around each store would put one after another.
  bool is_interleaved = false;
};

void emit_kernel(codegen::Ir& ir, const ThreadProgram& program, u32 architecture);

}  // namespace lockstep::cuda
