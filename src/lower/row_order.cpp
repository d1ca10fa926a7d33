#include "lower/row_order.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "lower/counted_loops.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

constexpr u64 most_passes_of_a_short_loop = 32;
constexpr u32 shortest_row_of_a_tile = 8;

/// How a value depends on the ids, with a bit for each axis.
struct Motion {
  u8 creeps = 0;
  u8 jumps = 0;  ///< The id has been multiplied by something that may be large.
};

/// That of each access's index.
std::vector<Motion> motions_of_accesses(const Ssa& program) {
  std::vector<Motion> values(program.rows.size());
  std::vector<Motion> accesses;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    Motion& own = values[id];
    if (row.op == Op::GlobalId || row.op == Op::LocalId) own.creeps = 1 << row.immediate;
    if (is_access(row.op) && program.symbol_of(id).is_buffer()) accesses.push_back(values[row.operands[0]]);
    for (std::size_t i = 0; info(row.op).group == OpGroup::Arithmetic && i < row.operand_count(); ++i) {
      const Motion& operand = values[row.operands[i]];
      const bool is_scaled =
          row.op == Op::Mul && program.constant(row.operands[1 - i]).value_or(~u64{0}) > subgroup_size;
      own.jumps |= operand.jumps;
      (is_scaled ? own.jumps : own.creeps) |= operand.creeps;
    }
  }
  return accesses;
}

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

/// The axis along which clearly the most accesses are consecutive, or else x.
u32 best_axis(const std::vector<Motion>& accesses, Extent workgroup, u32 shortest_row) {
  std::array<i64, 3> scores{};
  for (const Motion& access : accesses) {
    for (u32 axis = 0; axis < 3; ++axis)
      scores[axis] += (access.jumps >> axis & 1) != 0 ? -1 : access.creeps >> axis & 1;
  }
  const auto best = static_cast<u32>(std::ranges::max_element(scores) - scores.begin());
  return scores[0] < 0 && scores[best] > 0 && workgroup[best] >= shortest_row ? best : 0;
}

}  // namespace

Walk choose_walk(const Source& program) {
  if (program.workgroup.y * program.workgroup.z == 1 || !ignores_its_workgroup(program)) return {};
  const Ssa ssa = to_ssa(program);
  const std::vector<Motion> accesses = motions_of_accesses(ssa);
  const bool keeps_tiles = has_long_loop(ssa);
  const u32 axis = best_axis(accesses, program.workgroup, keeps_tiles ? shortest_row_of_a_tile : 1);
  const auto runs_down_a_column = [&](const Motion& access) {
    return (access.jumps >> axis & 1) != 0 && (access.creeps & ~(1U << axis)) != 0;
  };
  return {axis, !keeps_tiles && std::ranges::none_of(accesses, runs_down_a_column)};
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

Source follow_walk(Source program, Walk walk) {
  if (walk.row_axis == 0 && !walk.splits_workgroups) return program;
  const Extent size = program.workgroup;
  Rewriter pass(program);
  ProgramData& out = pass.out;
  out.workgroup = walk.reordered(size);
  if (walk.splits_workgroups) out.workgroup.y = out.workgroup.z = 1;
  const auto with_constant = [&](Op op, RowId value, u32 number) {
    return out.append(op, {value, out.append_constant(Type::U32, number)});
  };
  const auto read_id = [&](Op op, u32 written_axis) {
    const u32 axis = walk.reordered({0, 1, 2})[written_axis];
    if (axis == 0 || !walk.splits_workgroups || (op != Op::LocalId && op != Op::GroupId))
      return out.append(op, {}, axis);
    return with_constant(op == Op::GroupId ? Op::Div : Op::Rem, out.append(Op::GlobalId, {}, axis),
                         size[written_axis]);
  };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (row.op == Op::LocalId || row.op == Op::GroupId || row.op == Op::GlobalId ||
        row.op == Op::GroupCount) {
      pass.new_row[id] = read_id(row.op, static_cast<u32>(row.immediate));
    } else if (row.op == Op::Lane) {
      RowId position = read_id(Op::LocalId, 2);
      for (const u32 axis : {1, 0}) {
        position = with_constant(Op::Mul, position, size[axis]);
        position = out.append(Op::Add, {position, read_id(Op::LocalId, axis)});
      }
      pass.new_row[id] = with_constant(Op::Rem, position, subgroup_size);
    } else {
      pass.copy(id);
    }
  }
  return Source(std::move(out));
}

}  // namespace lockstep::lower
