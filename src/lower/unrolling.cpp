#include "lower/unrolling.h"

#include "ir/ssa.h"
#include "ir/structure.h"
#include "lower/speculation.h"

namespace lockstep::lower {
namespace {

constexpr u32 longest_array_in_registers = 128;
constexpr u64 most_unrolled_rows = 8192;
constexpr u64 few_passes = 32;
constexpr u64 most_added_rows = 32768;

}  // namespace

void mark_loops_to_unroll(Ssa& program, u32 most_rows) {
  Rows& rows = program.rows;
  std::vector<bool> feeds_index(rows.size());
  for (RowId id = rows.size(); id-- > 0;) {
    const Row row = rows[id];
    if (is_access(row.op)) {
      const Symbol& array = program.symbol_of(id);
      if (array.kind == SymbolKind::Local && array.length <= longest_array_in_registers) {
        feeds_index[row.operands[0]] = true;
      }
    } else if (feeds_index[id] && info(row.op).is_pure) {
      for (std::size_t i = 0; i < row.operand_count(); ++i) feeds_index[row.operands[i]] = true;
    }
  }

  const Structure structure(rows);
  const auto edges = assignments_by_variable(program);
  std::vector<u64> passes(rows.size());  // For each loop. 0 if that is not known.
  for (RowId id = 0; id < rows.size(); ++id) {
    if ((rows.marks[id] & mark::counter) == 0) continue;
    feeds_index[structure.parent(id)] = feeds_index[id];
    passes[structure.parent(id)] = counted_passes(program, edges, id).value_or(0);
  }
  const RowCounter obstacles(rows.size(), [&](RowId id) {
    return (rows.ops[id] == Op::Loop && passes[id] == 0) || is_barrier(rows.ops[id]) ||
           is_rarely_run(rows[id]);
  });
  // Only once such a loop is unrolled can its loads be joined, which saves much of its work.
  const RowCounter shared_loads(rows.size(), [&](RowId id) {
    return rows.ops[id] == Op::Load && program.symbol_of(id).kind == SymbolKind::Shared;
  });
  std::vector<u64> sizes = {0};  // Of each open loop's body, once the loops in it are unrolled.
  u64 added_rows = 0;
  for (RowId id = 0; id < rows.size(); ++id) {
    ++sizes.back();
    if (rows.ops[id] == Op::Loop) sizes.push_back(0);
    if (rows.ops[id] != Op::End || rows.ops[structure.parent(id)] != Op::Loop) continue;

    const RowId loop = structure.parent(id);
    const u64 body = sizes.back();
    const u64 unrolled = std::min(passes[loop], most_unrolled_rows) * body;
    const bool gains = feeds_index[loop] ? unrolled <= most_unrolled_rows
                                         : passes[loop] <= few_passes &&
                                               unrolled <= most_rows * (shared_loads.any(loop, id) ? 2 : 1) &&
                                               !obstacles.any(loop + 1, id);
    const bool unrolls = passes[loop] != 0 && gains && added_rows <= most_added_rows;
    sizes.pop_back();
    sizes.back() += unrolls ? unrolled : body;
    if (!unrolls) continue;
    rows.marks[loop] |= mark::unrolled;
    added_rows += unrolled - body;
  }
}

}  // namespace lockstep::lower
