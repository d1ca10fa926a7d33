// The variable `target` holds the number of the barrier that the launch is skipping to, and 0 once it runs.
// Barriers are numbered in the order of the rows, so one comparison tells whether to enter a statement:
//
//   segment;            if target == 0 { segment; } else { restore its results; }
//   grid_barrier();     if target <= K { if target == 0 { save; return; } restore; target = 0; }
//   while { A }         if target <= LAST { while { A; target = 0; } target = 0; }
//   if c { A } else {}  if target <= LAST {
//                         if select(target == 0, c, target <= LAST_IN_A) { A } else {} target = 0; }
#include "lower/grid_split.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "ir/ssa.h"
#include "lower/grid_split_state.h"

namespace lockstep::lower {
namespace {

/// The runtime zeroes these buffers once, before the first launch.
ProgramData without_zeroing(const ProgramData& program) {
  ProgramData step = program.without_rows();
  step.signature = nullptr;  // A step is given every parameter, the hidden ones too.
  for (Symbol& symbol : step.symbols) {
    if (!symbol.is_zeroed()) continue;
    symbol.kind = SymbolKind::InOut;
    symbol.size.clear();
  }
  return step;
}

class Splitter : Rewriter {
 public:
  Splitter(const ProgramData& ssa, const SplitPlan& plan)
      : Rewriter(ssa, without_zeroing(ssa)), plan_(plan), state_(plan, out), declared_at_(ssa.rows.size()) {}

  ProgramData write() {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (info(in.rows.ops[id]).group == OpGroup::Source) copy(id);
    }
    zero_ = out.append_constant(Type::U32, 0);
    target_ = add_variable(Type::U32);
    out.append(Op::Declare, {state_.resumed_barrier()}, target_);
    find_declarations();

    auto segment = plan_.segments.begin();
    for (RowId id = 0; id < in.rows.size(); ++id) {
      for (const RowId source : declared_at_[id]) declare(source);
      const bool has_segment = segment != plan_.segments.end();
      if (has_segment && id == segment->begin) open_segment(*segment);
      translate(id);
      if (has_segment && id + 1 == segment->end) close_segment(*segment++);
    }
    std::ranges::fill(out.rows.marks, mark::named);
    return std::move(out);
  }

 private:
  /// The part of `saved_values_` that is in scope, and where the values start that no barrier has surely
  /// saved.
  struct Saving {
    std::size_t in_scope;
    std::size_t first_unsaved;
  };

  /// A segment's block ends with it, so variables and arrays are declared at the start of the block around
  /// it. That also gives each merge the declaration that SSA form leaves out.
  void find_declarations() {
    std::vector<bool> is_placed(in.symbols.size());
    RowId last_range = no_row;
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Op op = in.rows.ops[id];
      if (op == Op::Loop || op == Op::End) last_range = op == Op::Loop ? id : plan_.structure.parent(id);
      if ((in.rows.marks[id] & mark::merge) == 0) continue;
      declared_at_[plan_.block_begin(last_range)].push_back(id);
      is_placed[in.rows.immediates[id]] = true;
    }
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Op op = in.rows.ops[id];
      if ((op == Op::Declare && !is_placed[in.rows.immediates[id]]) || is_moved_array(id)) {
        declared_at_[plan_.block_begin(id)].push_back(id);
      }
    }
  }

  bool is_moved_array(RowId id) const {
    return in.rows.ops[id] == Op::DeclareArray && plan_.precedes_cut(id);
  }

  void declare(RowId source) {
    const Row row = in.rows[source];
    if (row.op == Op::DeclareArray) {
      copy(source);
    } else {
      const RowId start =
          row.op == Op::Get ? state_.placeholder(source) : out.append_constant(in.symbol_of(source).type, 0);
      out.append(Op::Declare, {start}, row.symbol());
    }
  }

  void translate(RowId id) {
    const Row row = in.rows[id];
    if (info(row.op).group == OpGroup::Source || is_moved_array(id)) return;
    const RowId parent = plan_.structure.parent(id);
    if (row.op == Op::Declare) {
      out.append(Op::Set, {new_row[row.operands[0]]}, row.symbol());
    } else if (plan_.is_cut(id)) {
      open_cut(id);
    } else if ((row.op == Op::Else || row.op == Op::End) && plan_.is_cut(parent)) {
      close_block(id, parent);
    } else {
      if (row.op == Op::Continue && plan_.is_cut(plan_.structure.loop_around(id))) stop_skipping();
      if (plan_.is_early_return[id]) state_.note_return();
      copy(id);
    }
  }

  RowId is_running() { return out.append(Op::Eq, {out.append(Op::Get, {}, target_), zero_}); }

  RowId target_is_before(RowId end) {
    return out.append(Op::Le, {out.append(Op::Get, {}, target_),
                               out.append_constant(Type::U32, plan_.barriers_before[end])});
  }

  /// Also written where `target` is 0 already, so that it is plainly the same on all edges that meet.
  void stop_skipping() { out.append(Op::Set, {zero_}, target_); }

  void open_segment(const SplitPlan::Segment& segment) {
    result_variables_.clear();
    for (const RowId id : segment.results) {
      result_variables_.push_back(add_variable(in.rows.types[id]));
      out.append(Op::Declare, {state_.placeholder(id)}, result_variables_.back());
    }
    out.append(Op::If, {is_running()});
  }

  void close_segment(const SplitPlan::Segment& segment) {
    const std::vector<RowId>& results = segment.results;
    for (std::size_t i = 0; i < results.size(); ++i)
      out.append(Op::Set, {new_row[results[i]]}, result_variables_[i]);
    out.append(Op::Else);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!plan_.kept_values[results[i]]) continue;
      out.append(Op::Set, {state_.restore(results[i])}, result_variables_[i]);
      saved_values_.push_back(results[i]);
    }
    out.append(Op::End);
    for (std::size_t i = 0; i < results.size(); ++i)
      new_row[results[i]] = out.append(Op::Get, {}, result_variables_[i]);
  }

  /// A launch that gets to the last cut of a block has its target there, or none.
  void open_cut(RowId id) {
    if (plan_.precedes_cut(id)) out.append(Op::If, {target_is_before(plan_.statement_end(id))});
    const Row row = translated(id);
    if (row.op == Op::GridBarrier) {
      write_barrier(id);
      return close_cut(id);
    }
    open_ranges_.push_back({saved_values_.size(), first_unsaved_});
    if (row.op == Op::Loop) {
      copy(id);
      return;
    }
    const RowId running = is_running();
    const RowId condition =
        out.append(Op::Select, {running, row.operands[0], target_is_before(plan_.block_end(id + 1))});
    out.append(Op::If, {condition}, 0, Type::Void, in.rows.positions[id]);
  }

  void close_block(RowId id, RowId opener) {
    if (in.rows.ops[opener] == Op::Loop && !is_jump(in.rows.ops[id - 1])) stop_skipping();
    copy(id);
    saved_values_.resize(open_ranges_.back().in_scope);
    first_unsaved_ = open_ranges_.back().first_unsaved;
    if (in.rows.ops[id] == Op::Else) return;
    open_ranges_.pop_back();
    close_cut(opener);
  }

  void close_cut(RowId id) {
    stop_skipping();
    if (plan_.precedes_cut(id)) out.append(Op::End);
  }

  void write_barrier(RowId id) {
    out.append(Op::If, {is_running()});
    for (; first_unsaved_ < saved_values_.size(); ++first_unsaved_) {
      const RowId value = saved_values_[first_unsaved_];
      if (plan_.last_use[value] > id) state_.save(value, new_row[value]);
    }
    state_.stop_at(id);
    out.append(Op::Return);
    out.append(Op::End);
    state_.resume_at(id);
  }

  const SplitPlan& plan_;
  SplitState state_;
  std::vector<std::vector<RowId>> declared_at_;  // For the first row of each block.
  RowId zero_ = no_row;
  SymbolId target_ = 0;
  std::vector<SymbolId> result_variables_;  // Of the open segment.
  std::vector<RowId> saved_values_;
  std::size_t first_unsaved_ = 0;
  std::vector<Saving> open_ranges_;
};

}  // namespace

GridSplit split_at_grid_barriers(const Program& program) {
  const Ssa ssa = to_ssa(program.data());
  const SplitPlan plan(ssa);
  std::optional<u32> most_launches;
  if (!plan.has_barrier_in_loop) most_launches = plan.barriers_before.back() + 1;
  return {Program(Splitter(ssa, plan).write()), plan.layout, most_launches};
}

}  // namespace lockstep::lower
