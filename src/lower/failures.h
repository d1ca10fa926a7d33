// Keeps the code of failing checks out of the way. A *failure* is an `if` without an `else` whose arm reports
// to the log and ends the invocation, as `write_failure` writes it.
#pragma once

#include "ir/structure.h"
#include "lower/stages.h"

namespace lockstep::lower {

/// For each row, whether it is the `if` of a failure. A launch in which one runs surely fails.
std::vector<bool> find_failures(const ProgramData& program, const Structure& structure);

/// How many rows stand inside failures.
u32 count_failure_rows(const ProgramData& program);

/// Marks the condition of each failure as `Unlikely`, and moves into its arm what only failures need.
Ssa set_failures_apart(Ssa program);

/// For code without branches. Moves the reports of all failures to the end, behind one unlikely branch.
Predicated sink_failures(const Predicated& code);

}  // namespace lockstep::lower
