// Turns divergent control flow into masks, so that lanes which run side by side take every branch together.
// A CPU vector needs that everywhere. A GPU needs it around subgroup ops, which must see exactly the lanes
// that the language says they do.
#pragma once

#include "ir/shapes.h"

namespace lockstep::lower {

enum class Predication : u8 {
  Everywhere,
  AroundSubgroupOps,
  /// Around subgroup ops and barriers, with the whole workgroup as the lanes: all its invocations reach each
  /// of these, even those that have ended. Takes `shapes_without_ordering`.
  AcrossWorkgroup,
  WithoutBranches,  ///< For programs without loops. Nothing is taken to be uniform.
};

/// The `immediate` of a `Ballot` that is not 0 if its operand is true anywhere in the workgroup.
inline constexpr u64 workgroup_vote = 1;

/// Rows that run for all lanes. A subgroup op sees all 32, and `Ballot` also serves to ask whether any lane
/// is active. In the first two modes, some lane is active at every access. Variables are plain slots.
struct Predicated {
  ProgramData program;
  std::vector<RowId> guards;  ///< For a row that touches memory, the lanes for which it runs. `no_row`: all.
  std::vector<Shape> shapes;
};

Predicated predicate(const ProgramData& ssa, const Shapes& shapes, Predication mode);

/// The program as it is, for one invocation at a time.
Predicated without_predication(ProgramData program);

}  // namespace lockstep::lower
