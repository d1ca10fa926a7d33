// Keeps valid IR away from the faults of LLVM's code generator for ARM64.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// Rewrites the instructions that would be miscompiled. The optimizer would undo it, so it must run later.
void avoid_arm64_faults(codegen::Ir& ir);

}  // namespace lockstep::cpu
