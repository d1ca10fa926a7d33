// Removes a bounds check when range analysis proves that the index is valid. The analysis keeps an interval
// and a symbolic upper limit for each `u32` value, and narrows them by the conditions that dominate the
// access. The pass only marks the access, and the back end leaves the check out.
#pragma once

#include "ir/ssa.h"

namespace lockstep {

namespace mark {
inline constexpr u8 in_bounds = 16;  ///< For every invocation that makes the access.
}

namespace lower {

void mark_accesses_in_bounds(Ssa& program);

}  // namespace lower
}  // namespace lockstep
