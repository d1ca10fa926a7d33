// Emits one region as a loop over the workgroup's invocations, a vector of them at a time.
#pragma once

#include "backends/cpu/frame.h"

namespace lockstep::cpu {

/// Gives the most fuel that the region needs, apart from what it spends itself.
u64 emit_region(Ir& ir, Frame& frame, const lower::Region<lower::Predicated>& region);

}  // namespace lockstep::cpu
