#include "lower/workgroups.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "lower/failures.h"
#include "lower/predicate.h"

namespace lockstep::lower {

bool ignores_its_workgroup(const ProgramData& program) {
  if (program.threads.resident) return false;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Op op = program.rows.ops[id];
    if (is_barrier(op) || info(op).group == OpGroup::Subgroup) return false;
    if (is_access(op) && program.symbol_of(id).kind == SymbolKind::Shared) return false;
  }
  return true;
}

bool can_merge_workgroups(const Source& program) {
  return program.workgroup.y == 1 && program.workgroup.z == 1 && ignores_its_workgroup(program);
}

Source merge_workgroups(const Source& program, u32 size) {
  const u32 written_size = program.workgroup.x;
  Rewriter pass(program);
  ProgramData& out = pass.out;
  out.workgroup.x = size;
  const auto constant = [&](u32 value) { return out.append_constant(Type::U32, value); };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    const bool is_id = row.op == Op::LocalId || row.op == Op::GroupId || row.op == Op::Lane;
    if (!is_id || row.immediate != 0) {
      pass.copy(id);
      continue;
    }
    RowId& value = pass.new_row[id];
    value = out.append(row.op == Op::GroupId ? Op::Div : Op::Rem,
                       {out.append(Op::GlobalId), constant(written_size)});
    if (row.op == Op::Lane) value = out.append(Op::Rem, {value, constant(subgroup_size)});
  }
  if (written_size % size == 0) return Source(std::move(out));
  return Source(return_first_if(out, [&](ProgramData& p) {
    const RowId invocations =
        p.append(Op::Mul, {p.append(Op::GroupCount), p.append_constant(Type::U32, written_size)});
    return p.append(Op::Ge, {p.append(Op::GlobalId), invocations});
  }));
}

bool can_stack_rows(const Source& program) {
  if (program.workgroup.y == 1 || program.threads.resident) return false;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    const bool knows_its_neighbours = row.op == Op::Lane || is_barrier(row.op) ||
                                      info(row.op).group == OpGroup::Subgroup ||
                                      (is_access(row.op) && program.symbol_of(id).kind == SymbolKind::Shared);
    if (knows_its_neighbours || is_loop(row.op) || row.op == Op::DeclareArray) return false;
  }
  return true;
}

Source stack_rows(const Source& program, u32 factor) {
  Rewriter pass(program);
  ProgramData& out = pass.out;
  const auto constant = [&](u32 value) { return out.append_constant(Type::U32, value); };
  const auto leave_if = [&](RowId condition, Op jump) {
    out.append(Op::If, {condition});
    out.append(jump);
    out.append(Op::End);
  };
  const RowId height = constant(program.workgroup.y);
  const RowId rows = out.append(Op::Mul, {out.append(Op::GroupCount, {}, 1), height});
  const RowId stack = out.append(Op::GlobalId, {}, 1);
  // After this the first row cannot wrap around.
  leave_if(out.append(Op::Gt, {stack, constant(~u32{0} / factor)}), Op::Return);
  const RowId first = out.append(Op::Mul, {stack, constant(factor)});
  const RowId y = out.append(Op::Add, {first, out.append(Op::For, {constant(0), constant(factor)})});
  leave_if(out.append(Op::Ge, {y, rows}), Op::Continue);

  const Structure structure(program.rows);
  const std::vector<bool> is_failure = find_failures(program, structure);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    const bool is_id = row.op == Op::GlobalId || row.op == Op::LocalId || row.op == Op::GroupId;
    if (is_id && row.immediate == 1) {
      pass.new_row[id] =
          row.op == Op::GlobalId ? y : out.append(row.op == Op::GroupId ? Op::Div : Op::Rem, {y, height});
    } else if (row.op == Op::Return &&
               (structure.parent(id) == no_row || !is_failure[structure.parent(id)])) {
      // After a failure the later rows do not matter, since theirs would not be the first.
      out.append(Op::Continue);
    } else {
      pass.copy(id);
    }
  }
  out.append(Op::End);
  return Source(std::move(out));
}

Predicated interleave_invocations(const Predicated& code, u32 factor) {
  const ProgramData& in = code.program;
  const u32 threads = in.workgroup.x / factor;
  ProgramData out = in.without_rows();
  out.workgroup.x = threads;
  const auto symbol_count = static_cast<SymbolId>(in.symbols.size());
  for (u32 copy = 1; copy < factor; ++copy) {
    for (const Symbol& symbol : in.symbols) out.add_symbol({.type = symbol.type});
  }

  std::vector<RowId> guards;
  std::vector<std::vector<RowId>> new_row(factor, std::vector<RowId>(in.rows.size()));
  const auto write_copy = [&](RowId id, u32 copy) {
    Row row = in.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = new_row[copy][row.operands[i]];
    if (info(row.op).group == OpGroup::Variable) row.immediate += u64{copy} * symbol_count;
    if (row.op == Op::GlobalId && row.immediate == 0) {
      const RowId first =
          out.append(Op::Mul, {out.append(Op::GroupId), out.append_constant(Type::U32, in.workgroup.x)});
      const RowId own = out.append(Op::Add, {first, out.append(Op::LocalId)});
      row = {Op::Add, Type::U32, {own, out.append_constant(Type::U32, u64{copy} * threads), no_row}};
    }
    new_row[copy][id] = out.rows.append(row, in.rows.positions[id], in.rows.marks[id]);
    guards.resize(out.rows.size(), no_row);
    if (code.guards[id] != no_row) guards.back() = new_row[copy][code.guards[id]];
  };
  for (RowId id = 0; id < in.rows.size(); ++id) {
    if (in.rows.ops[id] == Op::If) {
      const RowId mask = in.rows.operands[0][id];
      RowId any = new_row[0][mask];
      for (u32 copy = 1; copy < factor; ++copy) any = out.append(Op::Or, {any, new_row[copy][mask]});
      out.append(Op::If, {any});
      continue;
    }
    if (in.rows.ops[id] == Op::End) {
      out.append(Op::End);
      continue;
    }
    // An invocation's stores stay together, so that neighbouring ones can be joined.
    RowId last = id;
    for (RowId next = id + 1; in.rows.ops[id] == Op::Store && next < in.rows.size(); ++next) {
      const Op op = in.rows.ops[next];
      if (op == Op::Store) last = next;
      if (op != Op::Store && (is_access(op) || info(op).group == OpGroup::Control)) break;
    }
    for (u32 copy = 0; copy < factor; ++copy) {
      for (RowId row = id; row <= last; ++row) write_copy(row, copy);
    }
    id = last;
  }
  return with_guards(std::move(out), std::move(guards));
}

ProgramData return_first_if(const ProgramData& program,
                            const std::function<RowId(ProgramData&)>& append_condition) {
  Rewriter pass(program);
  pass.out.append(Op::If, {append_condition(pass.out)});
  pass.out.append(Op::Return);
  pass.out.append(Op::End);
  for (RowId id = 0; id < program.rows.size(); ++id) pass.copy(id);
  return std::move(pass.out);
}

Ssa end_surplus_lanes(Ssa program, u32 lanes) {
  if (program.workgroup_invocations() % lanes == 0) return program;
  return Ssa(return_first_if(program, [](ProgramData& p) {
    return p.append(Op::Ge, {p.append(Op::LocalId, {}, linear_axis),
                             p.append_constant(Type::U32, p.workgroup_invocations())});
  }));
}

}  // namespace lockstep::lower
