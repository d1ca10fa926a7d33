// Addresses and lengths live as long as the whole kernel, and LLVM's register allocator tends to spill such a
// value everywhere or nowhere. Fuel takes one more register, and reloads in a tight loop that scatters can
// double its time. So each innermost loop gets its own copies of its invariants, which LLVM cannot see
// through.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// After the optimizer, which must still see the values themselves. Changes only functions that poll.
void copy_loop_invariants(codegen::Ir& ir);

}  // namespace lockstep::cpu
