// Guarded accesses without branches, so that a thread can have many in flight.
#pragma once

#include "backends/llvm/memory.h"

namespace lockstep::cuda {

/// As `codegen::load_if`.
codegen::Value predicated_load(codegen::Ir& ir, const codegen::Array& array, codegen::Value index,
                               codegen::Value condition);

/// As `codegen::store_if`, on a buffer or a shared array. The value is computed whether or not it is stored.
void predicated_store(codegen::Ir& ir, const codegen::Array& array, codegen::Value index,
                      codegen::Value value, codegen::Value condition);

/// As `codegen::atomic_if`, for an op that combines its operand with a 64-bit shared element.
codegen::Value wide_shared_atomic(codegen::Ir& ir, const codegen::Array& array, Op op, codegen::Value index,
                                  codegen::Value operand, codegen::Value condition);

/// `LoadWide`. It gives 0 unless `starts_inside`. An array must be padded by a word.
codegen::Value predicated_wide_load(codegen::Ir& ir, const codegen::Array& array, Type result,
                                    codegen::Value index, codegen::Value starts_inside, bool is_in_bounds);

/// A load or a store in a buffer, plain or from this file.
struct GlobalAccess {
  codegen::Value instruction;
  codegen::Value address;
  codegen::Value condition;  ///< Null if it always happens.
  u32 bytes;

  bool is_store() const { return LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind; }
};

std::optional<GlobalAccess> as_global_access(codegen::Value instruction);

/// The accesses are of one kind, of 4 or 8 bytes each, and have one condition. They cover the memory from the
/// aligned `address` on.
void replace_by_wide_access(codegen::Ir& ir, codegen::Value address, std::span<const GlobalAccess> accesses);

}  // namespace lockstep::cuda
