// Changes how invocations are grouped into workgroups, threads and vectors, in ways that no program can
// observe. The ids that the program reads are computed from those of the new grouping.
#pragma once

#include <functional>

#include "lower/stages.h"

namespace lockstep::lower {

/// Whether invocations share nothing with their workgroup.
bool ignores_its_workgroup(const ProgramData& program);

/// The same, for a workgroup that lies along x alone.
bool can_merge_workgroups(const Source& program);

/// The same invocations in workgroups of `size`, a power of two. `groups` still counts the workgroups as
/// written; the back end launches as many of the new ones as cover them.
Source merge_workgroups(const Source& program, u32 size);

/// Whether invocations share nothing with their workgroup, which has several rows, and run no loop.
bool can_stack_rows(const Source& program);

/// Gives each invocation the work of `factor` neighbours along y, in a loop. They share the arithmetic on x,
/// and in a stencil many loads. `groups` still counts the workgroups as written; the back end launches that
/// many fewer.
Source stack_rows(const Source& program, u32 factor);

/// Thread coarsening: gives each thread `factor` invocations of a workgroup, row by row, so that their loads
/// are in flight together. The program comes from `Predication::Streaming`, whose branches only skip
/// masked code. So the invocations take each of them together.
Predicated interleave_invocations(const Predicated& code, u32 factor);

/// The program, after a first statement `if condition { return; }`.
ProgramData return_first_if(const ProgramData& program,
                            const std::function<RowId(ProgramData&)>& append_condition);

/// Lets the workgroup be padded to a multiple of `lanes`, by making the added invocations return at once.
Ssa end_surplus_lanes(Ssa program, u32 lanes);

}  // namespace lockstep::lower
