// Chooses how many invocations of a region run side by side.
#pragma once

#include "backends/cpu/processor.h"
#include "lower/regions.h"

namespace lockstep::cpu {

/// A power of two up to 32. 1 is scalar code.
u32 choose_width(const lower::Region& region, VectorUnit unit);

}  // namespace lockstep::cpu
