// Prefetches for a later invocation, in a region that runs one at a time. A hash probe or a table lookup
// waits for memory, and the branches that depend on it keep the processor from starting the next. But its
// first index often needs only `gid.x` and inputs that are read in order, so it can be computed well ahead.
#pragma once

#include "backends/cpu/frame.h"

namespace lockstep::cpu {

/// Emits the prefetches that suit the region, for an invocation some way after `gid.x`. `source` gives the
/// value of a scalar, a length or an id.
void prefetch_ahead(Ir& ir, const Frame& frame, const lower::Region<lower::Predicated>& region,
                    const std::function<Value(RowId)>& source);

}  // namespace lockstep::cpu
