// A GPU adds a constant to an address for free, but an index is 32 bits wide and may wrap, so LLVM cannot
// take the constant out of it. That is safe for an index which is far below 2^31 wherever it is used.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cuda {

/// The index as 64 bits, for a buffer that is no longer than `longest_short_buffer`. LLVM cannot look into
/// the conversion, which `widen_indices` replaces.
codegen::Value short_index(codegen::Ir& ir, codegen::Value index);

/// Gives each access to such a buffer, or to shared memory, an address without the constant part of its
/// index, and then an offset in bytes. Accesses to neighbouring elements so come to share their first part.
void split_addresses(codegen::Ir& ir);

/// After the last split.
void widen_indices(codegen::Ir& ir);

}  // namespace lockstep::cuda
