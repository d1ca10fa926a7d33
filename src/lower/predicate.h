// If-conversion: replaces divergent control flow with masks, so that lanes which run side by side take every
// branch together. Both arms of a divergent `if` run, each under its mask, and a divergent loop repeats until
// no lane is left. Uniform branches stay branches, and one is added to skip a long arm whose mask is empty.
//
// A CPU vector needs this everywhere. A GPU needs it only around subgroup ops, which must see exactly the
// lanes that the language says they do.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// Which control flow is converted. In the first two modes, some lane is active at every access.
enum class Predication : u8 {
  Everywhere,
  AroundSubgroupOps,
  /// Around subgroup ops and barriers, with the whole workgroup as the lanes: all its invocations reach each
  /// of these, even those that have ended. Takes `shapes_without_ordering`.
  AcrossWorkgroup,
  /// For programs without loops. Nothing is taken to be uniform. The only branches left skip long arms of
  /// arithmetic, after the last load.
  Streaming,
};

Predicated predicate(const Ssa& ssa, const Shapes& shapes, Predication mode);

/// Keeps all control flow, for a thread that runs one invocation at a time.
Predicated without_predication(Ssa ssa);

/// For passes that rewrite the code of such a thread. The rows past the last guard have none.
Predicated with_guards(ProgramData program, std::vector<RowId> guards);

}  // namespace lockstep::lower
