// Emits the body of a kernel's function: the skeleton, with each region inlined at its call. The function
// loops over a row of workgroups. With grid barriers it is a coroutine for one workgroup instead, which
// returns at each barrier and resumes there when it is called again.
#pragma once

#include "backends/cpu/frame.h"

namespace lockstep::cpu {

/// Gives the most fuel that a workgroup needs, apart from what its loops spend themselves.
u64 emit_skeleton(Ir& ir, Frame& frame, const lower::Regions<lower::Predicated>& regions);

}  // namespace lockstep::cpu
