// LLVM takes time with the square of a function's length. So a long function is cut at its seams into pieces,
// each a function that returns where to go on, and what crosses between them is kept in memory.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// The function is complete, returns nothing and has not been optimized. A stack slot whose contents last
/// from one pass of a loop to the next is also written before that loop. That memory starts at `offset` from
/// the pointer `base`, both aligned to 64; its size is returned.
u64 split_long_function(codegen::Ir& ir, codegen::Value base, u64 offset);

}  // namespace lockstep::cpu
