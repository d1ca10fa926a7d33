// Proves accesses in bounds from value ranges and the conditions around them, so that back ends drop the
// guard.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 in_bounds = 16;  ///< For every invocation that makes the access.
}

namespace lower {

/// The program is in SSA form.
void mark_accesses_in_bounds(ProgramData& program);

}  // namespace lower
}  // namespace lockstep
