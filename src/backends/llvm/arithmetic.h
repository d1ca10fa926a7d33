// The arithmetic ops that `lower/expansions.h` leaves, as LLVM IR, on scalars or vectors. No operand makes
// poison or a signal.
#pragma once

#include <lockstep/program.h>

#include "backends/llvm/ir.h"

namespace lockstep::codegen {

/// `type` is the T of the op table.
Value arithmetic(Ir& ir, Op op, Type type, Type result, Value a, Value b = nullptr, Value c = nullptr);
Value arithmetic(Ir& ir, const Row& row, Type type, Value a, Value b, Value c);

/// An op of two `T`s that gives a `T`.
inline Value combine(Ir& ir, Op op, Type type, Value a, Value b) {
  return arithmetic(ir, op, type, type, a, b);
}

/// The value that a load of this element gives.
Value from_element(Ir& ir, Type element, Value stored);

/// The element that a store of this value leaves. A NaN's bits matter only where the host can see them.
Value to_element(Ir& ir, Type element, Value value, bool is_seen_by_host);

}  // namespace lockstep::codegen
