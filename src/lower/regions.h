// Lets one thread run a whole workgroup, by loop fission. The program is split at its barriers into regions,
// and each region becomes a loop over the invocations. A value that is live across a split point is
// rematerialized if that is cheap, and otherwise spilled: once if it is uniform, else once for each
// invocation.
#pragma once

#include "lower/stages.h"

namespace lockstep {

namespace mark {
inline constexpr u8 unmasked = 32;  ///< A load or a store that inactive lanes may make too.
}

namespace lower {

/// Arrays with an element for each invocation are padded to whole subgroups.
inline u32 padded_invocations(const ProgramData& program) {
  return (program.workgroup_invocations() + subgroup_size - 1) / subgroup_size * subgroup_size;
}

/// Every region has width 1.
Regions<Ssa> cut_into_regions(const Ssa& program);

/// If-converts each region for vectors of its width.
Regions<Predicated> predicate_regions(Regions<Ssa> regions);

}  // namespace lower
}  // namespace lockstep
