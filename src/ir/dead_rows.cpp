#include "ir/rewriter.h"
#include "ir/ssa.h"

namespace lockstep {

std::vector<std::vector<RowId>> assignments_by_variable(const ProgramData& program) {
  std::vector<std::vector<RowId>> assignments(program.symbols.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Op op = program.rows.ops[id];
    if (op == Op::Declare || op == Op::Set) assignments[program.rows.immediates[id]].push_back(id);
  }
  return assignments;
}

std::vector<bool> find_used_rows(const ProgramData& program) {
  std::vector<bool> is_used(program.rows.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) is_used[row.operands[i]] = true;
  }
  return is_used;
}

ProgramData remove_dead_rows(const ProgramData& program) {
  std::vector<std::vector<RowId>> assignments = assignments_by_variable(program);
  std::vector<bool> live(program.rows.size());
  std::vector<RowId> pending;
  const auto keep = [&](RowId id) {
    if (!live[id]) pending.push_back(id);
    live[id] = true;
  };

  for (RowId id = 0; id < program.rows.size(); ++id) {
    const OpInfo& op = info(program.rows.ops[id]);
    const bool on_variable =
        op.group == OpGroup::Variable && program.symbol_of(id).kind == SymbolKind::Variable;
    if (op.has_effect && !on_variable) keep(id);
  }
  while (!pending.empty()) {
    const Row row = program.rows[pending.back()];
    pending.pop_back();
    for (std::size_t i = 0; i < row.operand_count(); ++i) keep(row.operands[i]);
    if (row.op != Op::Get) continue;
    for (const RowId assignment : assignments[row.symbol()]) keep(assignment);
    assignments[row.symbol()].clear();
  }

  Rewriter rewriter(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (live[id]) rewriter.copy(id);
  }
  return std::move(rewriter.out);
}

}  // namespace lockstep
