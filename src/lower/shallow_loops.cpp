#include "lower/shallow_loops.h"

#include "ir/rewriter.h"
#include "ir/structure.h"
#include "lower/predicate.h"

namespace lockstep::lower {
namespace {

/// A block is named by the row at which it starts. A host is a loop that becomes a row of blocks, and the
/// ranges in it are dissolved into these.
class LoopDissolver : Rewriter {
 public:
  LoopDissolver(const Predicated& code, u32 most_levels)
      : Rewriter(code.program),
        guards_(code.guards),
        structure_(in.rows),
        host_(in.rows.size(), no_row),
        next_block_(in.rows.size()),
        block_(in.rows.size()),
        kept_in_(in.rows.size()) {
    choose_hosts(most_levels);
    find_values_to_keep();
  }

  Predicated run() {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const RowId range = range_of(id);
      if (is_dissolved(range)) {
        dissolve(id, range);
      } else {
        copy_row(id);
      }
    }
    return with_guards(std::move(out), std::move(new_guards_));
  }

 private:
  /// The range that a row opens, divides or closes, or from which it jumps.
  RowId range_of(RowId id) const {
    const Op op = in.rows.ops[id];
    if (opens_range(op)) return id;
    if (op == Op::Else || op == Op::End) return structure_.parent(id);
    return op == Op::Break || op == Op::Continue ? structure_.loop_around(id) : no_row;
  }

  bool is_dissolved(RowId range) const { return range != no_row && host_[range] != no_row; }

  void choose_hosts(u32 most_levels) {
    const Rows& rows = in.rows;
    const RowCounter loops(rows.size(), [&](RowId id) { return rows.ops[id] == Op::Loop; });
    const RowCounter meetings(rows.size(), [&](RowId id) {
      return is_barrier(rows.ops[id]) || info(rows.ops[id]).group == OpGroup::Subgroup;
    });
    const auto meets = [&](RowId loop) { return meetings.any(loop, structure_.end_of(loop)); };
    std::vector<u32> continues(rows.size());  // A loop's own, and later those of the loops around it too.
    for (RowId id = 0; id < rows.size(); ++id) {
      if (rows.ops[id] == Op::Continue) ++continues[structure_.loop_around(id)];
    }

    std::vector<u32> levels(rows.size());
    for (RowId id = 0; id < rows.size(); ++id) {
      const RowId outer = structure_.loop_around(id);
      const RowId host = is_dissolved(outer) ? host_[outer] : no_row;
      if (rows.ops[id] == Op::If) host_[id] = host;
      if (rows.ops[id] != Op::Loop) continue;

      const u32 outer_continues = outer == no_row ? 0 : continues[outer];
      levels[id] = outer == no_row ? 1 : levels[outer] + 1;
      continues[id] += outer_continues;
      const bool nests_too_deep = levels[id] > most_levels && loops.any(id + 1, structure_.end_of(id));
      // Invocations that are to meet must make the same passes, so a loop that each ends by itself stays
      // apart.
      if (host != no_row && meets(id) == meets(host)) {
        host_[id] = host;
        levels[id] = levels[outer];
      } else if (nests_too_deep || continues[id] > most_levels) {
        host_[id] = id;
      }
      if (is_dissolved(id)) continues[id] = outer_continues;
    }
  }

  void find_values_to_keep() {
    RowId block = 0;
    for (RowId id = 0; id < in.rows.size(); ++id) {
      block_[id] = block;
      const Row row = in.rows[id];
      for (std::size_t i = 0; i <= row.operand_count(); ++i) {
        const RowId used = i < row.operand_count() ? row.operands[i] : guards_[id];
        if (used != no_row && block_[used] != block && is_dissolved(structure_.parent(used)) &&
            !kept_in_[used])
          kept_in_[used] = add_variable(in.rows.types[used]);
      }
      if (is_dissolved(range_of(id))) block = id + 1;
    }
  }

  RowId value_for(RowId user, RowId used) {
    if (!kept_in_[used] || block_[used] == block_[user]) return new_row[used];
    return out.append(Op::Get, {}, *kept_in_[used]);
  }

  void copy_row(RowId id) {
    Row row = in.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = value_for(id, row.operands[i]);
    const RowId guard = guards_[id] == no_row ? no_row : value_for(id, guards_[id]);
    if (row.op == Op::Declare && open_hosts_ > 0) row.op = Op::Set;
    new_row[id] = out.rows.append(row, in.rows.positions[id], in.rows.marks[id]);
    new_guards_.resize(new_row[id], no_row);
    new_guards_.push_back(guard);
    if (kept_in_[id]) out.append(Op::Set, {new_row[id]}, *kept_in_[id]);
  }

  /// The block that follows a row of a dissolved range.
  RowId successor(RowId id, RowId range) {
    const Op op = in.rows.ops[id];
    if (op == Op::If) {
      const RowId condition = value_for(id, in.rows.operands[0][id]);
      const RowId last_skipped = std::min(structure_.else_of(id), structure_.end_of(id));
      return out.append(Op::Select, {condition, block_after(id), block_after(last_skipped)});
    }
    if (op == Op::Else || op == Op::Break) return block_after(structure_.end_of(range));
    return block_after(in.rows.ops[range] == Op::Loop ? range : id);
  }

  void dissolve(RowId id, RowId range) {
    const RowId host = host_[range];
    if (id == host) next_block_[host] = add_variable(Type::U32);
    out.append(Op::Set, {successor(id, range)}, next_block_[host]);
    out.append(id == host ? Op::Loop : Op::End);
    open_hosts_ += id == host ? 1 : 0;
    out.append(Op::If, {out.append(Op::Eq, {out.append(Op::Get, {}, next_block_[host]), block_after(id)})});
    if (id != structure_.end_of(host)) return;
    out.append(Op::Break);
    out.append(Op::End);
    out.append(Op::End);
    --open_hosts_;
  }

  RowId block_after(RowId id) { return out.append_constant(Type::U32, id + 1); }

  const std::vector<RowId>& guards_;
  Structure structure_;
  std::vector<RowId> host_;           // For each dissolved range.
  std::vector<SymbolId> next_block_;  // For each host.
  std::vector<RowId> block_;
  std::vector<std::optional<SymbolId>> kept_in_;  // For each value that a later block needs.
  std::vector<RowId> new_guards_;
  u32 open_hosts_ = 0;
};

}  // namespace

Predicated make_loops_shallow(const Predicated& code, u32 most_levels) {
  return LoopDissolver(code, most_levels).run();
}

}  // namespace lockstep::lower
