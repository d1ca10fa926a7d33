// Splits the live ranges of loop invariants. Addresses and lengths are live through the whole kernel, and
// LLVM's register allocator tends to spill such a value everywhere or nowhere. The fuel counter takes one
// more register, and the reloads can double the time of a tight loop that scatters. So each innermost loop
// gets its own copies of its invariants, which are opaque to LLVM.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// After the optimizer, which must still see the values themselves. Changes only functions that poll.
void copy_loop_invariants(codegen::Ir& ir);

}  // namespace lockstep::cpu
