// Chooses the vectorization factor of a region: how many of its invocations run side by side. A rough cost
// model compares vector code with scalar code, which wins where most accesses are gathers or scatters. A
// region with subgroup ops always runs a whole subgroup at once.
#pragma once

#include "backends/cpu/processor.h"
#include "lower/stages.h"

namespace lockstep::cpu {

/// Puts a barrier before the first subgroup op, if the loops before that run better as scalar code. They then
/// have a region of their own, which the op does not widen.
Ssa set_scalar_loops_apart(Ssa program, VectorUnit unit);

/// A power of two up to 32. 1 is scalar code.
u32 choose_width(const lower::Region<Ssa>& region, VectorUnit unit);

}  // namespace lockstep::cpu
