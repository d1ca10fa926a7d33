#include "lower/leading_invocations.h"

#include <algorithm>

#include "ir/structure.h"
#include "lower/comparisons.h"

namespace lockstep::lower {
namespace {

/// The outermost `if` whose first arm holds all that the region does for single invocations, or `no_row`.
RowId only_working_branch(const Ssa& code) {
  const Structure structure(code.rows);
  RowId found = no_row;
  RowId outermost = no_row;
  for (RowId id = 0; id < code.rows.size(); ++id) {
    const Op op = code.rows.ops[id];
    if (structure.parent(id) == no_row) outermost = id;
    if (!writes_memory(op) && op != Op::Trap && op != Op::DeclareArray) continue;
    if (code.rows.ops[outermost] != Op::If || structure.else_of(outermost) < id ||
        (found != no_row && found != outermost))
      return no_row;
    found = outermost;
  }
  return found;
}

/// Appends a row that is above `lid.x` wherever the condition holds, or gives `no_row`.
RowId append_limit(Ssa& code, RowId condition) {
  const Shapes shapes = shapes_in_workgroup(code);
  const auto is_position = [&](RowId id) {
    return code.rows.ops[id] == Op::LocalId && code.rows.immediates[id] == 0;
  };
  for (const auto [id, is_true] : implied_outcomes(code, condition, true).all) {
    if (!is_integer_comparison(code, id)) continue;
    const Row row = code.rows[id];
    const bool tests_equality = row.op == Op::Eq || row.op == Op::Ne;
    if (tests_equality && (row.op == Op::Eq) != is_true) continue;
    const Comparison order =
        tests_equality ? Comparison{row.operands[0], row.operands[1], false} : as_order(row, is_true);
    if (!is_position(order.smaller) || !shapes.values[order.larger].is_uniform(Scope::Workgroup)) continue;
    return order.is_strict ? order.larger
                           : code.append(Op::AddSat, {order.larger, code.append_constant(Type::U32, 1)});
  }
  return no_row;
}

}  // namespace

void limit_to_leading_invocations(Regions<Ssa>& regions) {
  Skeleton& skeleton = regions.skeleton;
  if (skeleton.workgroup.x != skeleton.workgroup_invocations()) return;
  const Symbol slot{.kind = SymbolKind::Scalar, .type = Type::U32};
  std::optional<SymbolId> in_skeleton;
  for (Region<Ssa>& region : regions.regions) {
    Ssa& code = region.code;
    if (region.runs_once || region.width >= skeleton.workgroup.x || is_jump(code.rows.ops.back())) continue;
    const RowId branch = only_working_branch(code);
    const RowId limit = branch == no_row ? no_row : append_limit(code, code.rows.operands[0][branch]);
    if (limit == no_row) continue;
    if (!in_skeleton) {
      in_skeleton = skeleton.add_symbol(slot);
      skeleton.starts_zeroed.push_back(false);
      skeleton.spans_regions.push_back(true);
    }
    // It goes last, so that the invocation which sets it has also handed on the uniform values.
    code.append(Op::Set, {limit}, code.add_symbol(slot));
    region.origin.push_back(*in_skeleton);
    region.needed_invocations = in_skeleton;
  }
}

}  // namespace lockstep::lower
