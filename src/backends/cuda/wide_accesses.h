// Joins accesses to neighbouring elements of a buffer into one of 8 or 16 bytes, which needs that alignment.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cuda {

/// After `split_addresses`. Gives the entry's parameters that must now be multiples of `widest_access`.
std::vector<u32> join_accesses(codegen::Ir& ir);

}  // namespace lockstep::cuda
