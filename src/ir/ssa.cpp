#include "ir/ssa.h"

#include <algorithm>
#include <map>

#include "ir/evaluate.h"
#include "ir/rewriter.h"
#include "ir/structure.h"

namespace lockstep {
namespace {

constexpr u64 most_merge_edges = 1'000'000;

// For each range, the variables from outside that it assigns.
struct MergePlan {
  std::vector<std::vector<SymbolId>> assigned_in;
  std::vector<bool> is_promoted;
};

MergePlan plan_merges(const ProgramData& program, const Structure& structure) {
  const Rows& rows = program.rows;
  std::vector<u32> edges(rows.size(), 2);
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] == Op::Break || rows.ops[id] == Op::Continue) ++edges[structure.loop_around(id)];
  }

  MergePlan plan{std::vector<std::vector<SymbolId>>(rows.size()), std::vector<bool>(program.symbols.size())};
  const auto assignments = assignments_by_variable(program);
  u64 total_edges = 0;
  for (SymbolId variable = 0; variable < assignments.size(); ++variable) {
    if (assignments[variable].empty() || program.symbols[variable].kind != SymbolKind::Variable) continue;
    if (total_edges > most_merge_edges && assignments[variable].size() > 1) continue;
    plan.is_promoted[variable] = true;
    const RowId declaration = assignments[variable].front();
    for (const RowId assignment : assignments[variable]) {
      for (RowId range = structure.parent(assignment); range != no_row && range > declaration;
           range = structure.parent(range)) {
        std::vector<SymbolId>& assigned = plan.assigned_in[range];
        if (!assigned.empty() && assigned.back() == variable) break;
        assigned.push_back(variable);
        total_edges += edges[range];
      }
    }
  }
  return plan;
}

class SsaBuilder : Rewriter {
 public:
  explicit SsaBuilder(const ProgramData& program)
      : Rewriter(program),
        structure_(program.rows),
        plan_(plan_merges(program, structure_)),
        current_(program.symbols.size(), no_row) {}

  ProgramData build() {
    hoist_sources();
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (!reachable_) id = end_of_block(id);
      if (id < in.rows.size() && new_row[id] == no_row) translate(id);
    }
    return remove_dead_rows(out);
  }

 private:
  struct Merge {
    SymbolId variable;
    RowId before;             // Its value on entering the range.
    SymbolId after;           // The merge that follows the range.
    SymbolId header = 0;      // Loops only.
    RowId incoming = no_row;  // The value of the last edge into `after`.
    bool edges_differ = false;
  };

  struct OpenRange {
    RowId opener;
    RowId first_new_row;
    std::vector<Merge> merges;
    bool end_is_reachable = false;
    SymbolId counter = 0;
    RowId next_count = no_row;
  };

  RowId end_of_block(RowId id) const {
    while (id < in.rows.size() && in.rows.ops[id] != Op::Else && in.rows.ops[id] != Op::End) {
      id = (opens_range(in.rows.ops[id]) ? structure_.end_of(id) : id) + 1;
    }
    return id;
  }

  void hoist_sources() {
    std::map<std::pair<Op, u64>, RowId> seen;
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = in.rows[id];
      if (row.op == Op::Const || info(row.op).group != OpGroup::Source) continue;
      const auto [entry, is_new] = seen.try_emplace({row.op, row.immediate}, out.rows.size());
      new_row[id] = entry->second;
      if (!is_new) continue;
      if (row.op == Op::Len && in.symbol_of(id).is_array()) {
        out.append_constant(Type::U32, in.symbol_of(id).length);
      } else {
        copy(id);
      }
    }
  }

  void translate(RowId id) {
    const Row row = translated(id);
    const OpGroup group = info(row.op).group;
    if (group == OpGroup::Variable && plan_.is_promoted[row.symbol()]) {
      if (row.op == Op::Get) {
        new_row[id] = current_[row.symbol()];
      } else {
        current_[row.symbol()] = row.operands[0];
      }
    } else if (group == OpGroup::Arithmetic && fold(id, row)) {
      return;
    } else if (row.op == Op::If) {
      open_if(id);
    } else if (row.op == Op::Else) {
      if (reachable_) add_edge_after(open_.back());
      for (const Merge& merge : open_.back().merges) current_[merge.variable] = merge.before;
      reachable_ = true;
      copy(id);
    } else if (is_loop(row.op)) {
      open_loop(id, row);
    } else if (row.op == Op::End) {
      close(id);
    } else {
      if (row.op == Op::Break) add_edge_after(open_[loops_.back()]);
      if (row.op == Op::Continue) add_back_edge(open_[loops_.back()]);
      copy(id);
      if (row.op == Op::Trap) out.append(Op::Return);
      reachable_ = !is_jump(row.op);
    }
  }

  bool fold(RowId id, const Row& row) {
    const Type type = out.operand_type(row);
    if (is_float(type) || is_float(row.type)) return false;
    if (row.op == Op::Convert && type == row.type) {
      new_row[id] = row.operands[0];
      return true;
    }
    std::array<u64, 3> bits{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const std::optional<u64> constant = out.constant(row.operands[i]);
      if (!constant) return false;
      bits[i] = *constant;
    }
    new_row[id] = out.append_constant(row.type, evaluate(row.op, type, row.type, bits[0], bits[1], bits[2]));
    return true;
  }

  OpenRange& open(RowId id) {
    OpenRange& range = open_.emplace_back(OpenRange{id, out.rows.size()});
    for (const SymbolId variable : plan_.assigned_in[id]) {
      range.merges.push_back({variable, current_[variable], add_variable(in.symbols[variable].type)});
    }
    return range;
  }

  void open_if(RowId id) {
    OpenRange& range = open(id);
    if (structure_.else_of(id) == no_row) add_edge_after(range, Op::Declare);
    copy(id);
  }

  void open_loop(RowId id, const Row& row) {
    loops_.push_back(open_.size());
    OpenRange& range = open(id);
    const SourcePosition at = in.rows.positions[id];
    for (Merge& merge : range.merges) {
      merge.header = add_variable(in.symbols[merge.variable].type);
      out.append(Op::Declare, {merge.before}, merge.header);
    }
    if (row.op == Op::For) {
      range.counter = add_variable(row.type);
      out.append(Op::Declare, {row.operands[0]}, range.counter);
    }
    out.append(Op::Loop, {}, 0, Type::Void, at);
    for (const Merge& merge : range.merges) current_[merge.variable] = read_merge(merge.header);
    if (row.op != Op::For) return;

    const RowId count = new_row[id] = read_merge(range.counter);
    out.rows.marks[count] |= mark::counter;
    out.append(Op::If, {out.append(Op::Ge, {count, row.operands[1]})}, 0, Type::Void, at);
    add_edge_after(range);
    out.append(Op::Break, {}, 0, Type::Void, at);
    out.append(Op::End);
    range.next_count = out.append(Op::Add, {count, out.append_constant(row.type, 1)});
  }

  void close(RowId id) {
    OpenRange& range = open_.back();
    if (is_loop(in.rows.ops[range.opener])) {
      if (reachable_) add_back_edge(range);
      loops_.pop_back();
    } else if (reachable_) {
      add_edge_after(range);
    }
    copy(id);
    reachable_ = range.end_is_reachable;
    for (const Merge& merge : range.merges) {
      if (!reachable_) break;
      const bool needs_merge = merge.edges_differ || merge.incoming >= range.first_new_row;
      current_[merge.variable] = needs_merge ? read_merge(merge.after) : merge.incoming;
    }
    // Later passes may then take every block that does not end in a jump to fall through.
    if (!reachable_) out.append(Op::Return);
    open_.pop_back();
  }

  void add_edge_after(OpenRange& range, Op op = Op::Set) {
    range.end_is_reachable = true;
    for (Merge& merge : range.merges) {
      const RowId value = current_[merge.variable];
      merge.edges_differ |= merge.incoming != no_row && merge.incoming != value;
      merge.incoming = value;
      out.append(op, {value}, merge.after);
    }
  }

  void add_back_edge(const OpenRange& range) {
    for (const Merge& merge : range.merges) out.append(Op::Set, {current_[merge.variable]}, merge.header);
    if (range.next_count != no_row) out.append(Op::Set, {range.next_count}, range.counter);
  }

  RowId read_merge(SymbolId merge) {
    const RowId id = out.append(Op::Get, {}, merge);
    out.rows.marks[id] = mark::merge;
    return id;
  }

  Structure structure_;
  MergePlan plan_;
  std::vector<RowId> current_;
  std::vector<OpenRange> open_;
  std::vector<std::size_t> loops_;
  bool reachable_ = true;
};

}  // namespace

std::optional<u64> counted_passes(const ProgramData& program,
                                  const std::vector<std::vector<RowId>>& assignments, RowId counter) {
  const Rows& rows = program.rows;
  const std::optional<u64> first =
      program.constant(rows.operands[0][assignments[rows.immediates[counter]].front()]);
  const std::optional<u64> bound = program.constant(rows.operands[1][counter + 1]);
  if (!first || !bound) return std::nullopt;
  return (*bound - *first) & all_ones(rows.types[counter]);
}

Ssa to_ssa(const ProgramData& program) { return Ssa(SsaBuilder(program).build()); }

}  // namespace lockstep
