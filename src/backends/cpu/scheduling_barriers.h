// LLVM's instruction schedulers compare every memory access of a basic block with every other, spills
// included. So a long block gets an empty `asm volatile` at intervals. No access moves across one, which
// keeps that work linear, and it costs nothing at run time.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// Last before code generation, so that no other pass has to look through the barriers.
void add_scheduling_barriers(codegen::Ir& ir);

}  // namespace lockstep::cpu
