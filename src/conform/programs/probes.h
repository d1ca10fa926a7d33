// Random programs aimed at what a compiler proves of indices: their ranges, and how they step from lane to
// lane.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

/// Writes a whole program into an empty draft.
void write_probes(Draft& draft);

}  // namespace lockstep::conform
