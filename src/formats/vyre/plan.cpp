#include "formats/vyre/plan.h"

#include <algorithm>
#include <utility>

namespace lockstep::vyre {
namespace {

bool defines_variable(const Node& node) {
  return (node.kind == NodeKind::Let || node.kind == NodeKind::Assign || node.kind == NodeKind::Loop) &&
         node.target != none;
}

class Planner {
 public:
  explicit Planner(const Module& module) : module_(module), nodes_(module.nodes) {
    plan_.nodes.resize(nodes_.size());
    plan_.crosses_lanes.resize(module.variables.size());
  }

  Plan make(bool has_epilogue) && {
    find_contents();
    plan_.phases.emplace_back();
    cut_into_phases(0, static_cast<u32>(nodes_.size()));
    if (has_epilogue) plan_.phases.emplace_back();
    find_stale_arrays();
    if (plan_.phases.size() == 1 && std::ranges::none_of(nodes_, has_subgroup_op)) {
      // Nobody has to come along, and so Lockstep's validator proves a load at a uniform index uniform.
      if (steers_barrier_) find_varying(does::atomic | does::read_own_id);
      return std::move(plan_);
    }
    find_varying(does::load | does::atomic | does::subgroup_op | does::read_own_id);
    find_joint();
    for (Phase& phase : plan_.phases) choose_returns(phase);
    return std::move(plan_);
  }

 private:
  static bool has_subgroup_op(const Node& node) { return (node.effects & does::subgroup_op) != 0; }

  void find_contents() {
    cuts_.resize(nodes_.size());
    std::vector<bool> shows_barrier(nodes_.size());  // Vyre does not look for one inside a Region.
    for (u32 id = static_cast<u32>(nodes_.size()); id-- > 0;) {
      const Node& node = nodes_[id];
      NodePlan& own = plan_.nodes[id];
      own.holds_return |= node.kind == NodeKind::Return;
      if (node.kind == NodeKind::Barrier) {
        own.holds_barrier = shows_barrier[id] = true;
        cuts_[id] = node.ordering == Ordering::GridSync;
      }
      has_return_ |= own.holds_return;
      steers_barrier_ |= own.holds_barrier && (node.kind == NodeKind::If || node.kind == NodeKind::Loop);
      own.must_go_one_way = node.kind == NodeKind::If && shows_barrier[id] && is_in_loop(id);
      if (node.parent == none) continue;
      plan_.nodes[node.parent].holds_return |= own.holds_return;
      plan_.nodes[node.parent].holds_barrier |= own.holds_barrier;
      if (shows_barrier[id] && node.kind != NodeKind::Region) shows_barrier[node.parent] = true;
      if (cuts_[id] && nodes_[node.parent].is_scope()) cuts_[node.parent] = true;
    }
  }

  bool is_in_loop(u32 id) const {
    while (id != none && nodes_[id].kind != NodeKind::Loop) id = nodes_[id].parent;
    return id != none;
  }

  void cut_into_phases(u32 begin, u32 end) {
    for (u32 id = begin; id < end; id = nodes_[id].end) {
      const Node& node = nodes_[id];
      if (node.kind == NodeKind::Barrier && cuts_[id]) {
        plan_.phases.emplace_back();
        continue;
      }
      plan_.phases.back().statements.push_back(id);
      if (!node.is_scope() || (!cuts_[id] && node.parent != none)) continue;
      plan_.nodes[id] = {.is_dissolved = true};
      cut_into_phases(id + 1, node.end);
    }
  }

  /// The end of the statements that belong to a statement of a phase.
  u32 end_of(u32 id) const { return plan_.nodes[id].is_dissolved ? id + 1 : nodes_[id].end; }

  void find_stale_arrays() {
    if (plan_.phases.size() == 1) return;
    std::vector<const Phase*> writer(module_.buffers.size());  // The first since it was last cleared.
    for (Phase& phase : plan_.phases) {
      const auto touch = [&](u32 buffer, bool writes) {
        if (!module_.buffers[buffer].is_shared()) return;
        if (writer[buffer] != nullptr && writer[buffer] != &phase) {
          phase.stale_arrays.push_back(buffer);
          writer[buffer] = nullptr;
        }
        if (writes) writer[buffer] = &phase;
      };
      for (const u32 top : phase.statements) {
        for (const Node& node : std::span(nodes_).subspan(top, end_of(top) - top)) {
          if (node.kind == NodeKind::Store || node.starts_copy()) touch(node.target, true);
          if (node.starts_copy()) touch(node.source, false);
          for (const Expr& expr : module_.exprs_of(node)) {
            if (expr.kind == ExprKind::Load) touch(expr.value, false);
          }
        }
      }
    }
  }

  void find_varying(u8 varying_effects) {
    std::vector<std::vector<u32>> readers(module_.variables.size());
    std::vector<u32> pending;
    for (u32 id = 0; id < nodes_.size(); ++id) {
      if ((nodes_[id].effects & varying_effects) != 0) pending.push_back(id);
      for (const Expr& expr : module_.exprs_of(nodes_[id])) {
        if (expr.kind == ExprKind::Var) readers[expr.value].push_back(id);
        if (expr.is_subgroup_op()) note_lane_operand(expr.operands[0]);
      }
    }
    // A lane that has returned keeps its variables as they were, for the others' subgroup ops.
    for (u32 id = 0; has_return_ && id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (node.kind == NodeKind::Assign && defines_variable(node) && plan_.crosses_lanes[node.target])
        pending.push_back(id);
    }
    while (!pending.empty()) {
      const u32 id = pending.back();
      pending.pop_back();
      if (std::exchange(plan_.nodes[id].varies, true) || plan_.nodes[id].needs_vote()) continue;
      for (u32 child = id + 1; child < nodes_[id].end; child = nodes_[child].end) pending.push_back(child);
      if (!defines_variable(nodes_[id])) continue;
      const std::vector<u32> affected = std::exchange(readers[nodes_[id].target], {});
      pending.insert(pending.end(), affected.begin(), affected.end());
    }
  }

  void note_lane_operand(u32 expr) {
    std::vector<u32> variables;
    collect_variables(module_, expr, variables);
    for (const u32 variable : variables) plan_.crosses_lanes[variable] = true;
  }

  void find_joint() {
    std::vector<std::vector<u32>> definitions(module_.variables.size());
    std::vector<u32> pending;
    for (u32 id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (node.kind == NodeKind::Barrier) pending.push_back(id);
      if (has_subgroup_op(node)) pending.push_back(node.parent);
      if (defines_variable(node) && !plan_.nodes[id].varies) definitions[node.target].push_back(id);
    }
    while (!pending.empty()) {
      const u32 id = pending.back();
      pending.pop_back();
      if (id == none || std::exchange(plan_.nodes[id].is_joint, true)) continue;
      pending.push_back(nodes_[id].parent);
      if (plan_.nodes[id].varies) continue;
      for (const Expr& expr : module_.exprs_of(nodes_[id])) {
        if (expr.kind != ExprKind::Var) continue;
        const std::vector<u32> steering = std::exchange(definitions[expr.value], {});
        pending.insert(pending.end(), steering.begin(), steering.end());
      }
    }
  }

  void choose_returns(Phase& phase) const {
    bool returns = false;
    bool lanes_have_left = false;
    bool has_long_joint_loop = false;
    for (const u32 top : phase.statements) {
      bool needs_all_lanes = false;
      for (u32 id = top; id < end_of(top); ++id) {
        const NodePlan& own = plan_.nodes[id];
        returns |= own.holds_return;
        lanes_have_left |= nodes_[id].kind == NodeKind::Return && own.varies;
        needs_all_lanes |= has_subgroup_op(nodes_[id]);
        if (nodes_[id].kind == NodeKind::Loop && own.is_joint && !own.is_masked())
          has_long_joint_loop |= own.holds_return || (returns && !has_literal_bounds(module_, nodes_[id]));
      }
      phase.returns_softly |= lanes_have_left && needs_all_lanes;
    }
    phase.returns_softly |= returns && &phase != &plan_.phases.back();
    phase.counts_returned = phase.returns_softly && has_long_joint_loop;
  }

  const Module& module_;
  const std::vector<Node>& nodes_;
  std::vector<bool> cuts_;  ///< A grid barrier, or a scope with one inside nothing but scopes.
  bool has_return_ = false;
  bool steers_barrier_ = false;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Module& module, bool has_epilogue) { return Planner(module).make(has_epilogue); }

bool has_literal_bounds(const Module& module, const Node& loop) {
  return std::ranges::all_of(loop.operands,
                             [&](u32 bound) { return module.exprs[bound].kind == ExprKind::LitU32; });
}

void collect_variables(const Module& module, u32 expr, std::vector<u32>& variables) {
  const Expr& own = module.exprs[expr];
  if (own.kind == ExprKind::Var) variables.push_back(own.value);
  for (const u32 operand : own.operands) {
    if (operand != none) collect_variables(module, operand, variables);
  }
}

}  // namespace lockstep::vyre
