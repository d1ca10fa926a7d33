// Marks the counted loops that gain from unrolling in ways that LLVM's cost model does not see.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 unrolled = 64;     ///< On a `Loop`: unroll all of it.
inline constexpr u8 overlapped = 128;  ///< On a `Loop`: unroll `overlapped_passes` of it.
}  // namespace mark

namespace lower {

/// A local array stays in registers only if all its indices are constants, which short loops become when
/// they are unrolled. So are all others of few passes that then have at most `most_rows`. The program is in
/// SSA form, here and below.
void mark_loops_to_unroll(ProgramData& program, u32 most_rows = 0);

inline constexpr u32 overlapped_passes = 4;

/// A GPU thread runs in order, so it has the loads of several passes in flight only if they stand side by
/// side.
void mark_loops_to_overlap(ProgramData& program);

}  // namespace lower
}  // namespace lockstep
