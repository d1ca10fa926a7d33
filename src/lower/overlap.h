// Unrolls short loops that load. A GPU's thread issues its instructions in order, so the loads of several
// iterations are in flight together only if no branch stands between them.
//
// A loop that takes several iterations at a time is put before the original, which finishes the rest. If the
// loop only computes, the rest is one group too, and the checks just note whether one has failed. The
// original then starts again at that group of iterations, and reports the failure.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

Predicated overlap_iterations(const Predicated& code);

}  // namespace lockstep::lower
