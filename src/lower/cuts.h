// Chooses where a workgroup that runs on one thread is cut into regions.
#pragma once

#include "ir/shapes.h"
#include "ir/structure.h"

namespace lockstep::lower {

/// For each row, whether the workgroup does it once for all its invocations: barriers, the control flow
/// around them, and loops whose passes are best taken together. The program is in SSA form.
std::vector<bool> choose_cuts(const ProgramData& program, const Structure& structure, const Shapes& shapes);

}  // namespace lockstep::lower
