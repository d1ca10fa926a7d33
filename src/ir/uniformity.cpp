#include "ir/uniformity.h"

#include <fmt/core.h>

#include "ir/codes.h"
#include "ir/shapes.h"
#include "ir/ssa.h"

namespace lockstep {

void check_barriers(const ProgramData& program) {
  if (!program.uses(Op::Barrier) && !program.uses(Op::GridBarrier)) return;
  const Ssa ssa = to_ssa(program);
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < ssa.rows.size(); ++id) {
    const Op op = ssa.rows.ops[id];
    if (!is_barrier(op) || shapes.control[id] <= (op == Op::Barrier ? Scope::Workgroup : Scope::Grid))
      continue;

    const u32 line = ssa.rows.positions[shapes.divergence[id]].line;
    const std::string_view scope = op == Op::Barrier ? "workgroup" : "launch";
    throw Error(
        codes::divergent_barrier,
        fmt::format(
            "only some invocations may reach this `{}()`: {} can differ within the {}", info(op).spelling,
            line == 0 ? "a condition before it" : fmt::format("the condition on line {}", line), scope),
        fmt::format("move the barrier out of that branch or loop, or make the condition the same for the "
                    "whole {}; invocations may also `return` from the kernel before it.",
                    scope),
        ssa.locate(ssa.rows.positions[id]));
  }
}

}  // namespace lockstep
