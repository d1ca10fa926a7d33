// Replaces gathers with one load for each lane, where the processor has no fast instruction for them. LLVM
// would compute a vector of addresses and extract each from its register, which takes several times as long
// as storing the indices and loading them back. The pass runs after LLVM's own, so that those can still merge
// and hoist gathers.
#pragma once

#include "backends/cpu/processor.h"
#include "backends/llvm/ir.h"

namespace lockstep::cpu {

void load_gathered_lanes(codegen::Ir& ir, VectorUnit unit);

}  // namespace lockstep::cpu
