// Lets a CPU walk a launch of several axes row by row, whatever the workgroup's shape. A GPU wants small
// tiles, but a tile's rows are short streams that a CPU's prefetchers cannot follow.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// Whether the invocations share nothing with their workgroup, and nothing suggests that tiles keep data in
/// the caches: neither a long loop, nor an access that runs down a column as in a transpose.
bool gains_from_row_order(const Source& program);

/// Whether it stores to a buffer that it also loads in several places, as a relaxation in place does.
bool updates_in_place(const ProgramData& program);

/// The same invocations in workgroups of one row each. `groups` still counts the workgroups as written, and
/// the back end launches one of the new ones for each of their rows.
Source split_workgroups_into_rows(const Source& program);

}  // namespace lockstep::lower
