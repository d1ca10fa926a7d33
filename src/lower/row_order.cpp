#include "lower/row_order.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "lower/counted_loops.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

constexpr u64 most_passes_of_a_short_loop = 32;

bool has_long_loop(const Ssa& program) {
  const auto edges = assignments_by_variable(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (program.rows.ops[id] != Op::Loop) continue;
    const RowId counter = counter_of(program.rows, id);
    if (counter == no_row ||
        counted_passes(program, edges, counter).value_or(~u64{0}) > most_passes_of_a_short_loop)
      return true;
  }
  return false;
}

bool runs_down_a_column(const Ssa& program) {
  struct Dependence {
    bool jumps_with_x = false;
    bool creeps_with_x = false;
    bool creeps_with_row = false;
  };
  std::vector<Dependence> all(program.rows.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    Dependence& own = all[id];
    if (row.op == Op::GlobalId || row.op == Op::LocalId)
      (row.immediate == 0 ? own.creeps_with_x : own.creeps_with_row) = true;
    if (is_access(row.op) && all[row.operands[0]].jumps_with_x && all[row.operands[0]].creeps_with_row)
      return true;
    if (info(row.op).group != OpGroup::Arithmetic) continue;
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const Dependence& operand = all[row.operands[i]];
      const bool is_scaled =
          row.op == Op::Mul && program.constant(row.operands[1 - i]).value_or(~u64{0}) > subgroup_size;
      own.jumps_with_x |= operand.jumps_with_x || (is_scaled && operand.creeps_with_x);
      own.creeps_with_x |= operand.creeps_with_x && !is_scaled;
      own.creeps_with_row |= operand.creeps_with_row && !is_scaled;
    }
  }
  return false;
}

}  // namespace

bool gains_from_row_order(const Source& program) {
  if (program.workgroup.y * program.workgroup.z == 1 || !ignores_its_workgroup(program)) return false;
  const Ssa ssa = to_ssa(program);
  return !has_long_loop(ssa) && !runs_down_a_column(ssa);
}

bool updates_in_place(const ProgramData& program) {
  constexpr u32 fewest_loads = 3;
  std::vector<u32> loads(program.symbols.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (row.op == Op::Load) ++loads[row.symbol()];
    if (row.op == Op::Store && program.symbol_of(id).is_buffer() && loads[row.symbol()] >= fewest_loads)
      return true;
  }
  return false;
}

Source split_workgroups_into_rows(const Source& program) {
  const Extent size = program.workgroup;
  Rewriter pass(program);
  ProgramData& out = pass.out;
  out.workgroup = {size.x, 1, 1};
  const auto with_constant = [&](Op op, RowId value, u32 number) {
    return out.append(op, {value, out.append_constant(Type::U32, number)});
  };
  const auto part_of_id = [&](Op op, u64 axis) {
    return with_constant(op, out.append(Op::GlobalId, {}, axis), size[axis]);
  };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if ((row.op == Op::LocalId || row.op == Op::GroupId) && row.immediate != 0) {
      pass.new_row[id] = part_of_id(row.op == Op::GroupId ? Op::Div : Op::Rem, row.immediate);
    } else if (row.op == Op::Lane) {
      RowId position = part_of_id(Op::Rem, 2);
      for (const u64 axis : {1, 0}) {
        position = with_constant(Op::Mul, position, size[axis]);
        position = out.append(Op::Add, {position, part_of_id(Op::Rem, axis)});
      }
      pass.new_row[id] = with_constant(Op::Rem, position, subgroup_size);
    } else {
      pass.copy(id);
    }
  }
  return Source(std::move(out));
}

}  // namespace lockstep::lower
