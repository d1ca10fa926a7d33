// Turns divergent control flow into masks, so that lanes which run side by side take every branch together.
// A CPU vector needs that everywhere. A GPU needs it around subgroup ops, which must see exactly the lanes
// that the language says they do.
#pragma once

#include "ir/shapes.h"

namespace lockstep::lower {

enum class Predication : u8 {
  Everywhere,
  AroundSubgroupOps,
  WithoutBranches,  ///< For programs without loops. Nothing is taken to be uniform.
};

/// Rows that run for all lanes. A subgroup op sees all 32, and `Ballot` also serves to ask whether any lane
/// is active. Except `WithoutBranches`, some lane is active at every access. Variables are plain slots.
struct Predicated {
  ProgramData program;
  std::vector<RowId> guards;  ///< For a row that touches memory, the lanes for which it runs. `no_row`: all.
  std::vector<Shape> shapes;
};

Predicated predicate(const ProgramData& ssa, const Shapes& shapes, Predication mode);

/// The program as it is, for one invocation at a time.
Predicated without_predication(ProgramData program);

}  // namespace lockstep::lower
