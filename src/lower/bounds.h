// Removes the checks that range analysis (`lower/ranges.h`) settles. An index check or a guard that always
// passes is folded away (`lower/folding.h`). An access whose index is valid is only marked, and the back end
// leaves its bounds check out. The checks that remain are marked as unlikely to fail (`lower/failures.h`).
#pragma once

#include "ir/ssa.h"

namespace lockstep {

namespace mark {
inline constexpr u8 in_bounds = 16;  ///< For every invocation that makes the access.
}

namespace lower {

/// Whether accesses may be marked. Memory then stays safe only if the device runs the program as it is.
enum class MarksAccesses : u8 { No, Yes };

Ssa remove_settled_checks(Ssa program, MarksAccesses marks = MarksAccesses::Yes);

}  // namespace lower
}  // namespace lockstep
