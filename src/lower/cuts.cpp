#include "lower/cuts.h"

#include <algorithm>

#include "ir/ssa.h"
#include "lower/peeling.h"

namespace lockstep::lower {
namespace {

// A loop in which neighbouring invocations touch neighbouring elements, but each pass lands far from the one
// before, suits a GPU. On a CPU it reads memory in order only if all invocations finish a pass before the
// next.
class StridedLoops {
 public:
  StridedLoops(const ProgramData& program, const Structure& structure, const Shapes& shapes)
      : program_(program),
        rows_(program.rows),
        structure_(structure),
        shapes_(shapes),
        edges_(assignments_by_variable(program)) {}

  bool strides_through_buffer(RowId access) const {
    const Row row = rows_[access];
    const RowId loop = structure_.loop_around(access);
    if (loop == no_row || !is_access(row.op) || !program_.symbol_of(access).is_buffer()) return false;
    const Shape& index = shapes_.values[row.operands[0]];
    const u64 neighbour = row.op == Op::LoadWide ? size_of(row.type) : 1;
    return !index.is_varying() && index.stride == neighbour && !has_few_passes(loop) &&
           step(row.operands[0], loop, 0) >= far * neighbour;
  }

 private:
  static constexpr u64 far = 64;
  static constexpr u64 few_passes = 8;  // Prefetchers follow this many streams.
  static constexpr u32 deepest_search = 8;

  bool has_few_passes(RowId loop) const {
    RowId id = loop + 1;
    while ((rows_.marks[id] & mark::merge) != 0 && (rows_.marks[id] & mark::counter) == 0) ++id;
    return (rows_.marks[id] & mark::counter) != 0 &&
           counted_passes(program_, edges_, id).value_or(far) <= few_passes;
  }

  // Roughly how far a value moves in one pass.
  u64 step(RowId id, RowId loop, u32 depth) const {
    const Row row = rows_[id];
    if (id < loop || depth > deepest_search) return 0;
    if ((rows_.marks[id] & mark::merge) != 0) {
      const Row next = rows_[rows_.operands[0][edges_[row.symbol()].back()]];
      return next.op == Op::Add && next.operands[0] == id ? magnitude(next.operands[1]) : 0;
    }
    if (row.op != Op::Add && row.op != Op::Sub && row.op != Op::Mul && row.op != Op::Shl) return 0;
    const u64 left = step(row.operands[0], loop, depth + 1);
    const u64 right = step(row.operands[1], loop, depth + 1);
    if (row.op == Op::Mul)
      return std::max(left * magnitude(row.operands[1]), right * magnitude(row.operands[0]));
    if (row.op == Op::Shl) return left << (magnitude(row.operands[1]) % 32);
    return std::max(left, right);
  }

  u64 magnitude(RowId id) const { return program_.constant(id).value_or(far * sizeof(u64)); }

  const ProgramData& program_;
  const Rows& rows_;
  const Structure& structure_;
  const Shapes& shapes_;
  std::vector<std::vector<RowId>> edges_;
};

}  // namespace

std::vector<bool> find_strided_loops(const Ssa& program, const Structure& structure, const Shapes& shapes) {
  const Rows& rows = program.rows;
  std::vector<bool> strides(rows.size());
  if (program.workgroup.x <= subgroup_size) return strides;
  // Any loop can be cut, since invocations that leave it can wait. An `if` must go one way for all.
  std::vector<bool> can_cut(rows.size());
  const StridedLoops strided(program, structure, shapes);
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId parent = structure.parent(id);
    can_cut[id] =
        (parent == no_row || can_cut[parent]) &&
        (rows.ops[id] != Op::If || shapes.values[rows.operands[0][id]].is_uniform(Scope::Workgroup));
    if (strided.strides_through_buffer(id) && can_cut[structure.loop_around(id)])
      strides[structure.loop_around(id)] = true;
  }
  return strides;
}

std::vector<bool> choose_cuts(const Ssa& program, const Structure& structure, const Shapes& shapes) {
  const Rows& rows = program.rows;
  std::vector<bool> is_cut(rows.size());
  const auto cut = [&](RowId id) {
    for (; id != no_row && !is_cut[id]; id = structure.parent(id)) {
      is_cut[id] = true;
      if (!opens_range(rows.ops[id])) continue;
      is_cut[structure.end_of(id)] = true;
      if (structure.else_of(id) != no_row) is_cut[structure.else_of(id)] = true;
    }
  };

  // What is left of a peeled loop has too few iterations to gain.
  const std::vector<bool> strides = find_strided_loops(program, structure, shapes);
  for (RowId id = 0; id < rows.size(); ++id) {
    if (is_barrier(rows.ops[id]) || (strides[id] && !is_peelable(program, structure, shapes, id))) cut(id);
  }

  const RowCounter cuts(rows.size(), [&](RowId id) { return is_cut[id]; });
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId loop = structure.loop_around(id);
    if (loop != no_row && !is_cut[loop]) continue;
    const Op op = rows.ops[id];
    if ((op == Op::Break || op == Op::Continue) && shapes.jump[id] <= Scope::Workgroup) cut(id);
    const bool more_follows = loop != no_row || cuts.any(id, rows.size());
    if (op == Op::Return && more_follows && shapes.control[id] <= Scope::Workgroup) cut(id);
  }
  return is_cut;
}

}  // namespace lockstep::lower
