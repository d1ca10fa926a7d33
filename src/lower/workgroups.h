// Reshapes the physical launch in ways that no program can tell.
#pragma once

#include <functional>

#include "lower/predicate.h"

namespace lockstep::lower {

/// Whether invocations share nothing with their workgroup, which lies along x alone.
bool can_merge_workgroups(const ProgramData& program);

/// The same invocations in workgroups of `size`, a power of two. `groups` still counts the workgroups as
/// written; the back end launches as many of the new ones as cover them.
ProgramData merge_workgroups(const ProgramData& program, u32 size);

/// Gives each thread `factor` invocations of a workgroup, row by row, so that their loads are in flight
/// together. The program has no branches.
Predicated interleave_invocations(const Predicated& code, u32 factor);

/// The program, after a first statement `if condition { return; }`.
ProgramData return_first_if(const ProgramData& program,
                            const std::function<RowId(ProgramData&)>& append_condition);

/// Ends the lanes that fill up a workgroup's last run of `lanes`.
ProgramData end_surplus_lanes(ProgramData program, u32 lanes);

}  // namespace lockstep::lower
