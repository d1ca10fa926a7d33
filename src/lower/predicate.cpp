#include "lower/predicate.h"

#include <algorithm>
#include <utility>

#include "ir/rewriter.h"
#include "ir/ssa.h"
#include "ir/structure.h"
#include "lower/bounds.h"

namespace lockstep::lower {
namespace {

constexpr RowId all_lanes = no_row;
constexpr Shape same_in_all_lanes{Scope::Lanes};
constexpr u32 longest_unbranched_arm = 16;
constexpr u32 longest_arm_without_workgroup_vote = 256;

// A jump that all lanes take stays a jump. Any other parks its lanes, by taking them out of the mask.
struct RangeFacts {
  bool has_jump_out = false;  // A `Break` or `Continue` of a loop around this `If`.
  bool parks = false;         // Such a jump parks. For a loop: one of its own.
  bool parks_until_next_pass = false;
  bool continues = false;
};

/// The row after the last access whose result is used.
RowId end_of_reads(const ProgramData& program) {
  const std::vector<bool> is_used = find_used_rows(program);
  RowId end = program.rows.size();
  while (end > 0 && !(is_access(program.rows.ops[end - 1]) && is_used[end - 1])) --end;
  return end;
}

class Predicator : Rewriter {
 public:
  Predicator(const ProgramData& ssa, const Shapes& shapes, Predication mode)
      : Rewriter(ssa),
        shapes_(shapes),
        mode_(mode),
        structure_(ssa.rows),
        facts_(ssa.rows.size()),
        returns_(ssa.rows.size(), [&](RowId id) { return ssa.rows.ops[id] == Op::Return; }),
        parking_returns_(ssa.rows.size(),
                         [&](RowId id) { return ssa.rows.ops[id] == Op::Return && parks(id); }),
        collectives_(ssa.rows.size(), [&](RowId id) { return is_collective(ssa.rows.ops[id]); }),
        barriers_(ssa.rows.size(), [&](RowId id) { return is_barrier(ssa.rows.ops[id]); }),
        needs_active_lane_(ssa.rows.size(), [&](RowId id) { return needs_active_lane(id); }),
        end_of_reads_(end_of_reads(ssa)),
        has_entry_edge_(ssa.symbols.size()),
        returned_(add_variable(Type::Bool)) {
    gather_facts();
  }

  Predicated run() {
    set(returned_, constant(Type::Bool, 0));
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (lanes_may_part() && open_.empty() && !collectives_.any(id, in.rows.size())) {
        if (mask_ != all_lanes) end_inactive_lanes();
        copy_for_active_lanes(id, in.rows.size());
        break;
      }
      if (opens_range(in.rows.ops[id]) && may_diverge(id)) {
        copy_for_active_lanes(id, structure_.end_of(id) + 1);
        id = structure_.end_of(id);
      } else {
        translate(id);
      }
    }
    return {std::move(out), std::move(guards_), std::move(new_shapes_)};
  }

 private:
  struct OpenRange {
    RowId opener;
    RowId entry_mask;
    bool is_varying = false;      // `If` only.
    bool changes_mask = false;    // Some lanes may park in it.
    SymbolId survivors = 0;       // The lanes that go on: after an `If`, or to a loop's next pass.
    RowId other_mask = no_row;    // Of a varying `If`'s second arm.
    u32 open_tests = 0;           // Each skips the rest of the arm if no lane is left.
    bool can_leave_early = true;  // No lane waits between here and the innermost loop's end.
    bool is_failure = false;      // A varying `If` that is unlikely, and whose lanes all return.
    bool owes_test = false;       // A loop whose passes do not yet ask whether any lane is left.
  };

  // A workgroup's vote takes a barrier. So it asks whether any lane is active only to skip much, or where a
  // loop might otherwise not end.
  bool votes_sparingly() const { return mode_ == Predication::AcrossWorkgroup; }
  bool may_be_empty() const { return votes_sparingly() && mask_ != all_lanes && mask_ != tested_mask_; }

  bool lanes_may_part() const {
    return mode_ == Predication::AroundSubgroupOps || mode_ == Predication::AcrossWorkgroup;
  }
  bool is_collective(Op op) const {
    return info(op).group == OpGroup::Subgroup || (mode_ == Predication::AcrossWorkgroup && is_barrier(op));
  }

  bool is_uniform(Scope scope) const { return mode_ != Predication::Streaming && scope <= Scope::Lanes; }
  bool is_uniform_value(RowId id) const { return is_uniform(shapes_.values[id].uniform_scope()); }
  bool parks(RowId jump) const {
    return !is_uniform(in.rows.ops[jump] == Op::Return ? shapes_.control[jump] : shapes_.jump[jump]);
  }

  bool needs_active_lane(RowId id) const {
    const Op op = in.rows.ops[id];
    const OpGroup group = info(op).group;
    if (op == Op::Set) return in.symbol_of(id).kind != SymbolKind::Variable;
    return group == OpGroup::Memory || group == OpGroup::Atomic || op == Op::Trap || opens_range(op);
  }

  void gather_facts() {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Op op = in.rows.ops[id];
      if (op == Op::Declare) has_entry_edge_[in.rows.immediates[id]] = true;
      if (op == Op::Break || op == Op::Continue) {
        facts_[structure_.parent(id)].has_jump_out = true;
        facts_[structure_.parent(id)].parks |= parks(id);
        RangeFacts& loop = facts_[structure_.loop_around(id)];
        loop.continues |= op == Op::Continue;
        loop.parks_until_next_pass |= op == Op::Continue && parks(id);
      }
      const RowId closed = structure_.parent(id);
      if (op == Op::End && in.rows.ops[closed] == Op::If && structure_.parent(closed) != no_row) {
        facts_[structure_.parent(closed)].has_jump_out |= facts_[closed].has_jump_out;
        facts_[structure_.parent(closed)].parks |= facts_[closed].parks;
      }
    }
  }

  // Whether a GPU may run this range as written. Inactive lanes would miss the values that it computes, so
  // they must not need them as uniform ones.
  bool may_diverge(RowId opener) const {
    const RowId end = structure_.end_of(opener);
    if (!lanes_may_part() || collectives_.any(opener, end) || returns_.any(opener, end)) {
      return false;
    }
    const bool is_if = in.rows.ops[opener] == Op::If;
    if (is_if && facts_[opener].has_jump_out) return false;
    if (mask_ == all_lanes) return true;
    // A barrier would wait for the parked lanes, which would wait at the next subgroup op.
    if (barriers_.any(opener, end)) return false;
    for (RowId id = end + 1; is_merge(id); ++id) {
      if (is_uniform_value(id)) return false;
    }
    return true;
  }

  bool is_merge(RowId id) const { return id < in.rows.size() && (in.rows.marks[id] & mark::merge) != 0; }

  void end_inactive_lanes() {
    add(Op::If, {add(Op::Not, {mask_})});
    add(Op::Return);
    add(Op::End);
    mask_ = all_lanes;
  }

  void copy_for_active_lanes(RowId begin, RowId end) {
    if (mask_ != all_lanes) add(Op::If, {mask_});
    for (RowId id = begin; id < end; ++id) copy_row(id);
    if (mask_ != all_lanes) add(Op::End);
  }

  void translate(RowId id) {
    const Row row = translated(id);
    const OpInfo& op = info(row.op);
    if (row.op == Op::If) {
      open_if(id, row.operands[0]);
    } else if (row.op == Op::Else) {
      open_else();
    } else if (row.op == Op::Loop) {
      open_loop(id);
    } else if (row.op == Op::End) {
      in.rows.ops[open_.back().opener] == Op::If ? close_if() : close_loop();
    } else if (is_jump(row.op) && row.op != Op::Trap) {
      jump(id);
    } else if (row.op == Op::Set && in.symbol_of(id).kind == SymbolKind::Variable) {
      const bool others_keep_theirs = mode_ == Predication::Streaming || shapes_.merges_apart[row.symbol()];
      const bool blends = others_keep_theirs && mask_ != all_lanes;
      set(row.symbol(),
          blends ? add(Op::Select, {mask_, row.operands[0], get(row.symbol())}) : row.operands[0]);
    } else if (op.group == OpGroup::Subgroup && row.op != Op::FirstLane && row.operand_count() > 0 &&
               mask_ != all_lanes) {
      const Type type = out.operand_type(row);
      const RowId operand =
          add(Op::Select, {mask_, row.operands[0], constant(type, subgroup_identity(row.op, type))});
      out.rows.operands[0][copy_row(id)] = operand;
    } else {
      const RowId copied = copy_row(id);
      const bool is_needed_by_all = row.type != Type::Void && is_uniform_value(id);
      if (needs_active_lane(id) && !is_needed_by_all) guards_[copied] = mask_;
      if (is_needed_by_all && may_be_empty()) out.rows.marks[copied] &= ~mark::in_bounds;
    }
  }

  OpenRange& open(RowId id) {
    const RowId end = structure_.end_of(id);
    // Blending into an old value would tie one execution of the range to the one before.
    for (RowId merge = end + 1; is_merge(merge); ++merge) {
      const Row row = in.rows[merge];
      if (!has_entry_edge_[row.symbol()]) set(row.symbol(), constant(row.type, 0));
    }
    OpenRange range{id, mask_};
    range.changes_mask = changes_mask(id);
    if (range.changes_mask) range.survivors = add_variable(Type::Bool);
    range.can_leave_early = can_leave_early();
    return open_.emplace_back(range);
  }

  bool changes_mask(RowId opener) const {
    return facts_[opener].parks || parking_returns_.any(opener, structure_.end_of(opener));
  }

  bool can_leave_early() const { return open_.empty() || open_.back().can_leave_early; }

  void open_if(RowId id, RowId condition) {
    OpenRange& range = open(id);
    const bool has_else = structure_.else_of(id) != no_row;
    range.is_varying = !is_uniform_value(in.rows.operands[0][id]);
    if (!range.is_varying) {
      if (range.changes_mask) set(range.survivors, has_else ? constant(Type::Bool, 0) : mask_value());
      add(Op::If, {as_uniform_test(in.rows.operands[0][id], condition)});
      if (range.changes_mask && !has_else) set(range.survivors, constant(Type::Bool, 0));
      return;
    }
    range.can_leave_early = false;
    range.other_mask = within_mask(add(Op::Not, {condition}));
    range.is_failure = mode_ == Predication::Everywhere &&
                       in.rows.ops[in.rows.operands[0][id]] == Op::Unlikely && !has_else &&
                       range.changes_mask && in.rows.ops[structure_.end_of(id) - 1] == Op::Return;
    if (range.is_failure) return open_failure(range, condition);
    if (range.changes_mask) set(range.survivors, has_else ? constant(Type::Bool, 0) : range.other_mask);
    open_varying_arm(within_mask(condition), id, std::min(structure_.else_of(id), structure_.end_of(id)));
  }

  // The mask changes only behind the branch, so a check that passes costs one test.
  void open_failure(const OpenRange& range, RowId condition) {
    set(range.survivors, mask_value());
    mask_ = within_mask(condition);
    add(Op::If, {add(Op::Unlikely, {count_lanes(Op::Ne)}, 0, same_in_all_lanes)});
    set(range.survivors, range.other_mask);
  }

  void close_failure(const OpenRange& range) {
    mask_ = get(range.survivors);
    if (can_leave_early()) leave_if_empty();
    add(Op::End);
    mask_ = get(range.survivors);
    if (!can_leave_early()) skip_rest_if_empty();
  }

  // A GPU's assembler does not see that a whole warp shares, say, `lid.y`, and would give each later subgroup
  // op a slow twin for a warp that has split. It does trust a ballot.
  RowId as_uniform_test(RowId original, RowId condition) {
    if (mode_ != Predication::AroundSubgroupOps || shapes_.values[original].uniform_scope() != Scope::Lanes)
      return condition;
    const RowId lanes = add(Op::Ballot, {condition}, 0, same_in_all_lanes);
    return add(Op::Ne, {lanes, constant(Type::U32, 0)}, 0, same_in_all_lanes);
  }

  void open_varying_arm(RowId mask, RowId begin, RowId end) {
    mask_ = mask;
    const bool is_trivial = end - begin <= longest_unbranched_arm && !needs_active_lane_.any(begin + 1, end);
    const bool saves_little =
        votes_sparingly() ? end - begin <= longest_arm_without_workgroup_vote : is_trivial;
    if (mode_ == Predication::Streaming) {
      if (!is_trivial && is_only_arithmetic(begin + 1, end)) skip_rest_if_inactive();
    } else if (!saves_little) {
      skip_rest_if_empty();
    }
  }

  // A branch before a read would keep it from being in flight with the earlier ones.
  bool is_only_arithmetic(RowId begin, RowId end) const {
    return begin >= end_of_reads_ && !needs_active_lane_.any(begin, end) && !returns_.any(begin, end);
  }

  void open_else() {
    close_arm();
    const OpenRange& range = open_.back();
    if (range.is_varying) {
      open_varying_arm(range.other_mask, structure_.else_of(range.opener), structure_.end_of(range.opener));
    } else {
      add(Op::Else);
      mask_ = range.entry_mask;
    }
  }

  void close_arm() {
    OpenRange& range = open_.back();
    if (range.changes_mask && !arm_has_ended_) add_survivors(range);
    for (; range.open_tests > 0; --range.open_tests) add(Op::End);
    arm_has_ended_ = false;
    tested_mask_ = all_lanes;
  }

  void close_if() {
    close_arm();
    const OpenRange range = open_.back();
    open_.pop_back();
    if (range.is_failure) return close_failure(range);
    if (!range.is_varying) add(Op::End);
    mask_ = range.entry_mask;
    if (range.changes_mask) narrow_mask(get(range.survivors));
  }

  void open_loop(RowId id) {
    if (may_be_empty() && !changes_mask(id)) test_mask();
    OpenRange& range = open(id);
    loops_.push_back(open_.size() - 1);
    range.can_leave_early = !facts_[id].parks_until_next_pass;
    if (range.changes_mask) set(range.survivors, mask_value());
    copy_row(id);
    if (!range.changes_mask) return;
    mask_ = get(range.survivors);
    set(range.survivors, constant(Type::Bool, 0));
    range.owes_test = range.can_leave_early && !(votes_sparingly() && facts_[id].continues);
    if (!range.owes_test) leave_if_empty();
  }

  void close_loop() {
    close_arm();
    const OpenRange range = open_.back();
    open_.pop_back();
    loops_.pop_back();
    add(Op::End);
    mask_ = range.entry_mask;
    if (parking_returns_.any(range.opener, structure_.end_of(range.opener))) {
      narrow_mask(within_mask(add(Op::Not, {get(returned_)})));
    }
  }

  void jump(RowId id) {
    const Op op = in.rows.ops[id];
    arm_has_ended_ = true;
    if (op == Op::Continue && open_[loops_.back()].changes_mask) add_survivors(open_[loops_.back()]);
    if (!parks(id)) {
      copy_row(id);
      return;
    }
    if (op == Op::Return) set(returned_, add(Op::Or, {get(returned_), mask_value()}));
    if (can_leave_early()) add(loops_.empty() ? Op::Return : Op::Break);
  }

  void add_survivors(const OpenRange& range) {
    set(range.survivors, add(Op::Or, {get(range.survivors), mask_value()}));
  }

  void narrow_mask(RowId mask) {
    mask_ = mask;
    const bool is_owed = !open_.empty() && std::exchange(open_.back().owes_test, false);
    if (votes_sparingly() ? is_owed : mode_ != Predication::Streaming) test_mask();
  }

  void test_mask() { can_leave_early() ? leave_if_empty() : skip_rest_if_empty(); }

  void leave_if_empty() {
    add(Op::If, {count_lanes(Op::Eq)});
    add(loops_.empty() ? Op::Return : Op::Break);
    add(Op::End);
  }

  void skip_rest_if_empty() {
    add(Op::If, {count_lanes(Op::Ne)});
    ++open_.back().open_tests;
  }

  void skip_rest_if_inactive() {
    add(Op::If, {mask_});
    ++open_.back().open_tests;
  }

  RowId count_lanes(Op compare_with_zero) {
    tested_mask_ = mask_;
    const Op count = mode_ == Predication::AcrossWorkgroup ? Op::Vote : Op::Ballot;
    return add(compare_with_zero, {add(count, {mask_}, 0, same_in_all_lanes), constant(Type::U32, 0)}, 0,
               same_in_all_lanes);
  }

  RowId within_mask(RowId condition) {
    return mask_ == all_lanes ? condition : add(Op::And, {mask_, condition});
  }
  RowId mask_value() { return mask_ == all_lanes ? constant(Type::Bool, 1) : mask_; }
  RowId get(SymbolId variable) { return add(Op::Get, {}, variable); }
  void set(SymbolId variable, RowId value) { add(Op::Set, {value}, variable); }
  RowId constant(Type type, u64 bits) { return added(out.append_constant(type, bits), same_in_all_lanes); }
  RowId copy_row(RowId id) { return added(copy(id), shapes_.values[id]); }

  RowId add(Op op, std::initializer_list<RowId> operands = {}, u64 immediate = 0, Shape shape = {}) {
    return added(out.append(op, operands, immediate), shape);
  }

  RowId added(RowId id, Shape shape) {
    guards_.push_back(all_lanes);
    new_shapes_.push_back(shape);
    return id;
  }

  const Shapes& shapes_;
  Predication mode_;
  Structure structure_;
  std::vector<RangeFacts> facts_;
  RowCounter returns_;
  RowCounter parking_returns_;
  RowCounter collectives_;
  RowCounter barriers_;
  RowCounter needs_active_lane_;
  RowId end_of_reads_;
  std::vector<bool> has_entry_edge_;
  SymbolId returned_;

  std::vector<OpenRange> open_;
  std::vector<std::size_t> loops_;
  RowId mask_ = all_lanes;
  RowId tested_mask_ = all_lanes;  // It has an active lane.
  bool arm_has_ended_ = false;
  std::vector<RowId> guards_;
  std::vector<Shape> new_shapes_;
};

}  // namespace

Predicated predicate(const Ssa& ssa, const Shapes& shapes, Predication mode) {
  return Predicator(ssa, shapes, mode).run();
}

Predicated without_predication(Ssa ssa) { return with_guards(std::move(ssa), {}); }

Predicated with_guards(ProgramData program, std::vector<RowId> guards) {
  const u32 rows = program.rows.size();
  guards.resize(rows, all_lanes);
  return {std::move(program), std::move(guards), std::vector<Shape>(rows, same_in_all_lanes)};
}

}  // namespace lockstep::lower
