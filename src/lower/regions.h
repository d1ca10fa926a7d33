// Lets one thread run a whole workgroup. The program is cut at barriers into regions, each of which runs for
// every invocation in turn. What a later region needs is computed again if that is cheap, and otherwise kept
// in memory: once if it is uniform, else once for each invocation.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 unmasked = 32;  ///< A store that inactive lanes may make too.
}

namespace lower {

/// A program in SSA form, without barriers. Its `Return` ends only the region.
struct Region {
  ProgramData code;
  std::vector<SymbolId> origin;  ///< For each of its symbols, the skeleton's.
  bool runs_once = false;        ///< It does the same for every invocation.
};

/// The skeleton's symbols are the program's, and then the state that regions hand on: `Shared` arrays, and
/// `Scalar`s, which a `Set` writes. In a region a `Scalar` row gives the value from before the region
/// started.
struct Regions {
  /// Runs once for the workgroup. A `Barrier` row runs the region that its `immediate` numbers. No value is
  /// live across a `GridBarrier`, so the workgroup can stop there and resume.
  ProgramData skeleton;
  std::vector<Region> regions;
  std::vector<bool> starts_zeroed;  ///< For each symbol.
  std::vector<bool> spans_regions;  ///< For each symbol.
};

/// Arrays with an element for each invocation are padded to whole subgroups.
inline u32 padded_invocations(const ProgramData& program) {
  return (program.workgroup_invocations() + subgroup_size - 1) / subgroup_size * subgroup_size;
}

/// The program is in SSA form.
Regions cut_into_regions(const ProgramData& program);

}  // namespace lower
}  // namespace lockstep
