// Bounds the iterations of the loops that were a `for` in the source, where their first value and bound show
// it.
#pragma once

#include "ir/structure.h"

namespace lockstep::cpu {

inline constexpr u64 unbounded = ~u64{0};

/// For each `Loop` row, the most iterations, or `unbounded`. The program is in SSA form, and may have been
/// predicated.
std::vector<u64> bound_iterations(const ProgramData& program, const Structure& structure);

}  // namespace lockstep::cpu
