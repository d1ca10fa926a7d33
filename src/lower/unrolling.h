// Marks the counted loops that gain from unrolling for reasons that LLVM's cost model does not see. The marks
// become hints to LLVM or to the Vulkan driver, which do the unrolling.
#pragma once

#include "ir/ssa.h"

namespace lockstep {

namespace mark {
inline constexpr u8 unrolled =
    64;  ///< On a `Loop`: unroll it fully. On an `If`: it stands in such a copy, so flatten it.
inline constexpr u8 rolled = 128;  ///< On a `Loop`: leave it as it is.
}  // namespace mark

namespace lower {

/// Marks a short loop whose counter indexes a local array, because the array stays in registers only if all
/// its indices become constants. Also marks any other loop of few iterations that has at most `most_rows`
/// once it is unrolled.
void mark_loops_to_unroll(Ssa& program, u32 most_rows = 0);

}  // namespace lower
}  // namespace lockstep
