#include "lower/store_merging.h"

#include <algorithm>
#include <map>

#include "ir/rewriter.h"
#include "ir/structure.h"

namespace lockstep::lower {
namespace {

constexpr u32 deepest_index = 6;

struct Fork {
  RowId branch;
  RowId middle;  ///< The `Else`, or the `Return` that stands for it.
  RowId end;     ///< The `End`, or the number of rows.
  std::array<RowId, 2> stores;
};

/// Whether they are one row from before the branch, or the same computation on such rows.
bool are_equal(const Rows& rows, RowId branch, RowId a, RowId b, u32 depth) {
  if (a == b || std::min(a, b) < branch) return a == b;
  const Row left = rows[a];
  const Row right = rows[b];
  if (depth == deepest_index || !info(left.op).is_pure || left.op != right.op || left.type != right.type ||
      left.immediate != right.immediate)
    return false;
  for (std::size_t i = 0; i < left.operand_count(); ++i) {
    if (!are_equal(rows, branch, left.operands[i], right.operands[i], depth + 1)) return false;
  }
  return true;
}

std::map<RowId, Fork> find_forks(const Ssa& program) {
  const Rows& rows = program.rows;
  const Structure structure(rows);
  // A value that passes one of these may be rebuilt, and need no longer be in bounds.
  const RowCounter obstacles(rows.size(),
                             [&](RowId id) { return is_barrier(rows.ops[id]) || rows.ops[id] == Op::Loop; });
  std::map<RowId, Fork> forks;
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] != Op::If) continue;
    Fork fork{id, structure.else_of(id), structure.end_of(id)};
    if (fork.middle == no_row) {
      if (structure.parent(id) != no_row || rows.ops[fork.end - 1] != Op::Return) continue;
      fork = {id, fork.end - 1, rows.size()};
    }
    fork.stores = {fork.middle - 1, fork.end - 1};
    const Row first = rows[fork.stores[0]];
    const Row second = rows[fork.stores[1]];
    const RowId after = structure.end_of(id) + 1;
    const bool has_phis = after < rows.size() && (rows.marks[after] & mark::merge) != 0;
    if (first.op != Op::Store || second.op != Op::Store || first.symbol() != second.symbol() || has_phis ||
        !program.symbols[first.symbol()].is_buffer() || obstacles.any(id, fork.end) ||
        !are_equal(rows, id, first.operands[0], second.operands[0], 0))
      continue;
    forks[id] = fork;
    id = fork.end - 1;
  }
  return forks;
}

class StoreMerger : Rewriter {
 public:
  explicit StoreMerger(const Ssa& program) : Rewriter(program) {}

  Ssa run(const std::map<RowId, Fork>& forks) {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const auto fork = forks.find(id);
      if (fork == forks.end()) {
        copy(id);
      } else {
        merge(fork->second);
        id = fork->second.end;
      }
    }
    return Ssa(remove_dead_rows(out));
  }

 private:
  void merge(const Fork& fork) {
    const auto [first, second] = fork.stores;
    const Row store = in.rows[first];
    const SymbolId phi = add_variable(in.rows.types[store.operands[1]]);
    const auto copy_arm = [&](RowId begin, RowId its_store, Op closer) {
      for (RowId id = begin; id < its_store; ++id) copy(id);
      out.append(Op::Set, {new_row[in.rows.operands[1][its_store]]}, phi);
      out.append(closer);
    };
    copy_arm(fork.branch, first, Op::Else);
    copy_arm(fork.middle + (in.rows.ops[fork.middle] == Op::Else ? 1 : 2), second, Op::End);
    const RowId value = out.append(Op::Get, {}, phi);
    out.rows.marks[value] = mark::merge;
    const RowId index = compute_again(store.operands[0], fork.branch);
    out.rows.append({Op::Store, Type::Void, {index, value, no_row}, store.immediate},
                    in.rows.positions[first], in.rows.marks[first] & in.rows.marks[second]);
  }

  RowId compute_again(RowId id, RowId branch) {
    if (id < branch) return new_row[id];
    const Row row = in.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) compute_again(row.operands[i], branch);
    return copy(id);
  }
};

}  // namespace

Ssa merge_stores(Ssa program) {
  const std::map<RowId, Fork> forks = find_forks(program);
  return forks.empty() ? std::move(program) : StoreMerger(program).run(forks);
}

}  // namespace lockstep::lower
