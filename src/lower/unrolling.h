// A local array stays in registers only if all its indices are constants. This marks the short counted loops
// that make them so once they are unrolled.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 unrolled = 64;  ///< On a `Loop`.
}

namespace lower {

/// The program is in SSA form.
void mark_loops_to_unroll(ProgramData& program);

}  // namespace lower
}  // namespace lockstep
