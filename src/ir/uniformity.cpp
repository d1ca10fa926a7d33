#include "ir/uniformity.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/inlined_calls.h"
#include "ir/shapes.h"
#include "ir/ssa.h"
#include "ir/structure.h"

namespace lockstep {
namespace {

/// A program this short has so few phis that SSA form makes values of all its variables.
constexpr u32 most_rows_of_a_quick_proof = 2000;
constexpr u32 most_walks_of_a_quick_proof = 6;

Scope scope_needed_by(Op barrier) { return barrier == Op::Barrier ? Scope::Workgroup : Scope::Grid; }

/// The widest scope that the row's value can have, whatever its operands.
Scope own_scope(const ProgramData& program, const Row& row) {
  if (row.op == Op::Load || row.op == Op::LoadWide) {
    const SymbolKind kind = program.symbols[row.symbol()].kind;
    if (kind == SymbolKind::Local) return Scope::Invocation;
    return kind == SymbolKind::Shared ? Scope::Workgroup : Scope::Grid;
  }
  if (row.op == Op::GroupId) return Scope::Workgroup;
  const OpGroup group = info(row.op).group;
  const bool is_id = row.op == Op::GlobalId || row.op == Op::LocalId || row.op == Op::Lane;
  return is_id || group == OpGroup::Atomic || group == OpGroup::Subgroup ? Scope::Invocation : Scope::Grid;
}

/// A proof that needs no SSA form, and suffices for most kernels. It gives each variable one scope for all
/// its life, so it accepts nothing that the analysis of shapes would refuse.
bool has_plainly_uniform_barriers(const ProgramData& program) {
  const Rows& rows = program.rows;
  if (rows.size() > most_rows_of_a_quick_proof) return false;
  const Structure structure(rows);
  std::vector<Scope> scopes(rows.size(), Scope::Grid);  // Of a value, or of the control flow inside a range.
  std::vector<Scope> variables(program.symbols.size(), Scope::Grid);
  for (u32 walk = 0; walk < most_walks_of_a_quick_proof; ++walk) {
    bool has_changed = false;
    const auto narrow = [&](Scope& known, Scope scope) {
      has_changed |= scope > known;
      known = std::max(known, scope);
    };
    for (RowId id = 0; id < rows.size(); ++id) {
      const Row row = rows[id];
      const Scope control = structure.parent(id) == no_row ? Scope::Grid : scopes[structure.parent(id)];
      Scope scope = row.op == Op::Get ? variables[row.symbol()] : own_scope(program, row);
      for (std::size_t i = 0; i < row.operand_count(); ++i) scope = std::max(scope, scopes[row.operands[i]]);
      scopes[id] = std::max({scopes[id], scope, opens_range(row.op) ? control : Scope::Grid});
      if (row.op == Op::Declare || row.op == Op::Set)
        narrow(variables[row.symbol()], std::max(scope, control));
      if (row.op == Op::Break || row.op == Op::Continue) narrow(scopes[structure.loop_around(id)], control);
      if (is_barrier(row.op) && control > scope_needed_by(row.op)) return false;
    }
    if (!has_changed) return true;
  }
  return false;
}

/// The row of the program that became this row of its SSA form.
RowId source_row(ProgramData program, RowId ssa_row) {
  for (RowId id = 0; id < program.rows.size(); ++id) program.rows.positions[id].line = id;
  return to_ssa(program).rows.positions[ssa_row].line;
}

}  // namespace

void check_barriers(const ProgramData& program) {
  if (has_plainly_uniform_barriers(program)) return;
  const Ssa ssa = to_ssa(program);
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < ssa.rows.size(); ++id) {
    const Op op = ssa.rows.ops[id];
    if (!is_barrier(op) || shapes.control[id] <= scope_needed_by(op)) continue;

    const u32 line = ssa.rows.positions[shapes.divergence[id]].line;
    const std::string_view scope = op == Op::Barrier ? "workgroup" : "launch";
    throw Error(
        codes::divergent_barrier,
        fmt::format("only some invocations may reach this `{}()`: {} can differ within the {}{}",
                    info(op).spelling,
                    line == 0 ? "a condition before it" : fmt::format("the condition on line {}", line),
                    scope, calls_at_row(program, source_row(program, id))),
        fmt::format("move the barrier out of that branch or loop, or make the condition the same for the "
                    "whole {}; invocations may also `return` from the kernel before it.",
                    scope),
        ssa.locate(ssa.rows.positions[id]));
  }
}

}  // namespace lockstep
