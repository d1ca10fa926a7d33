// Outlines the parts of a long function, because LLVM's time grows with the square of a function's length.
// The function is split at the blocks that the emitter has marked as seams. Each piece becomes a function
// that returns the number of the block to continue at, and a dispatch loop calls them. Values that are live
// between pieces are spilled to the workspace.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// The function is complete, returns nothing and has not been optimized. A stack slot whose contents last
/// from one pass of a loop to the next is also written before that loop. That memory starts at `offset` from
/// the pointer `base`, both aligned to 64; its size is returned.
u64 split_long_function(codegen::Ir& ir, codegen::Value base, u64 offset);

}  // namespace lockstep::cpu
