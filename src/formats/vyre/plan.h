// Where Vyre's control flow is not Lockstep's.
//
// An invocation that has returned runs again in the next phase, and a subgroup op takes its operand from all
// lanes, even those that have returned or are in another branch. So those invocations have to come along.
// They run the *joint* statements, which hold a barrier or a subgroup op or steer the way to one, and skip
// all others.
#pragma once

#include "formats/vyre/syntax.h"

namespace lockstep::vyre {

/// The statements between two grid barriers.
struct Phase {
  std::vector<u32> statements;
  bool returns_softly = false;    ///< A `Return` only clears a flag.
  bool counts_returned = false;   ///< A joint loop has to learn whether the whole workgroup has returned.
  std::vector<u32> stale_arrays;  ///< The workgroup buffers that it reads and an earlier phase wrote.
};

struct NodePlan {
  bool is_dissolved = false;  ///< A scope whose statements are those of its phases.
  bool holds_return = false;
  bool holds_barrier = false;
  bool is_joint = false;
  /// Its expressions may differ within a workgroup, or those of a statement around it that holds no barrier.
  bool varies = false;
  bool must_go_one_way = false;  ///< An `If` around a barrier, inside a loop.

  /// A joint `If` or `Loop` that invocations take differently. All pass through it, each with a mask.
  bool is_masked() const { return is_joint && varies && !holds_barrier; }
  /// Vyre's proof that an `If` or `Loop` around a barrier is uniform overlooks later assignments, and
  /// assignments in branches. Then the workgroup has to agree on its way while it runs.
  bool needs_vote() const { return varies && holds_barrier; }
};

struct Plan {
  std::vector<Phase> phases;
  std::vector<NodePlan> nodes;
  std::vector<bool> crosses_lanes;  ///< For each variable, whether the operand of a subgroup op names it.
};

/// `has_epilogue` adds an empty last phase.
Plan make_plan(const Module& module, bool has_epilogue);

bool has_literal_bounds(const Module& module, const Node& loop);

/// The variables that an expression names.
void collect_variables(const Module& module, u32 expr, std::vector<u32>& variables);

}  // namespace lockstep::vyre
