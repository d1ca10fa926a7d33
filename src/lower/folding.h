// Rewrites a program by what range analysis found. A comparison with a known outcome becomes a constant, and
// an `if` on a constant becomes the arm that runs. Arithmetic on 64 bits of which only the low half matters,
// or whose operands fit in 32, is done on 32 bits: an index such as `i64(gid.x) + 1` then keeps its stride.
#pragma once

#include "lower/ranges.h"

namespace lockstep::lower {

Ssa fold(const Ssa& program, std::span<const RowFinding> findings);

}  // namespace lockstep::lower
