#include "ir/shapes.h"

#include <algorithm>

#include "ir/shape_rules.h"
#include "ir/ssa.h"
#include "ir/structure.h"

namespace lockstep {
namespace {

// A scope, and the `If` that narrowed it.
struct Agreement {
  Scope scope = Scope::Grid;
  RowId cause = no_row;
};

Agreement narrowest(Agreement a, Agreement b) { return b.scope > a.scope ? b : a; }

// Who is still together at a row, counted from the start of the innermost loop's pass.
struct Flow {
  Agreement outside;  // On starting the pass.
  Agreement branch;
  Agreement continued;
  Agreement broke;

  Agreement for_jump() const { return narrowest(branch, continued); }
  Agreement overall() const { return narrowest(narrowest(outside, broke), for_jump()); }
};

struct LoopFacts {
  Agreement breaks;
  Agreement continues;
  bool repeats = false;
};

// The jumps inside an `If` that leave it, and the merges that follow an `If` or belong to a loop.
struct RangeFacts {
  bool breaks = false;
  bool continues = false;
  std::vector<RowId> merges;
};

// Starts from "everything is uniform" and weakens shapes until they agree with each other.
class ShapeSolver {
 public:
  ShapeSolver(const ProgramData& program, u32 lanes)
      : rows_(program.rows),
        structure_(rows_),
        rules_(program, lanes),
        edges_(assignments_by_variable(program)),
        users_(rows_.size()),
        loops_(rows_.size()),
        ranges_(rows_.size()),
        range_of_merge_(rows_.size(), no_row) {
    result_.values.resize(rows_.size());
    result_.control.resize(rows_.size());
    result_.divergence.resize(rows_.size());
    result_.jump.resize(rows_.size());
    result_.merges_apart.assign(program.symbols.size(), true);
    index_rows();
  }

  Shapes solve() {
    do {
      changed_ = false;
      walk();
    } while (changed_);
    return std::move(result_);
  }

 private:
  void index_rows() {
    RowId last_range = no_row;
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      if (row.op == Op::Loop || row.op == Op::End) last_range = id;
      if (row.op == Op::Continue) loops_[structure_.loop_around(id)].repeats = true;
      if (row.op == Op::End && !is_jump(rows_.ops[id - 1])) loops_[structure_.parent(id)].repeats = true;
      if ((rows_.marks[id] & mark::merge) != 0) {
        range_of_merge_[id] = last_range;
        ranges_[opener_of_merge(id)].merges.push_back(id);
        for (const RowId edge : edges_[row.symbol()]) users_[rows_.operands[0][edge]].push_back(id);
      }
      note_jumps(id);
      if (row.type == Type::Void && row.op != Op::If) continue;
      for (std::size_t i = 0; i < row.operand_count(); ++i) users_[row.operands[i]].push_back(id);
    }
  }

  void note_jumps(RowId id) {
    const RowId range = structure_.parent(id);
    if (rows_.ops[id] == Op::Break) ranges_[range].breaks = true;
    if (rows_.ops[id] == Op::Continue) ranges_[range].continues = true;
    if (rows_.ops[id] != Op::End || rows_.ops[range] != Op::If || structure_.parent(range) == no_row) return;
    ranges_[structure_.parent(range)].breaks |= ranges_[range].breaks;
    ranges_[structure_.parent(range)].continues |= ranges_[range].continues;
  }

  RowId opener_of_merge(RowId merge) const {
    const RowId range = range_of_merge_[merge];
    return rows_.ops[range] == Op::Loop ? range : structure_.parent(range);
  }

  void walk() {
    struct Saved {
      Flow before;
      Flow first_arm;
    };
    std::vector<Saved> open;
    Flow flow;
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Op op = rows_.ops[id];
      result_.control[id] = flow.overall().scope;
      result_.divergence[id] = flow.overall().cause;
      if (rows_.types[id] != Type::Void) update_value(id);

      if (op == Op::If) {
        open.push_back({flow, flow});
        flow.branch = narrowest(flow.branch, {condition_scope(id), id});
      } else if (op == Op::Else) {
        open.back().first_arm = flow;
        flow.continued = open.back().before.continued;
        flow.broke = open.back().before.broke;
      } else if (op == Op::Loop) {
        open.push_back({flow, flow});
        flow = {.outside = narrowest(flow.overall(), loops_[id].repeats ? loops_[id].breaks : Agreement{})};
      } else if (op == Op::End) {
        const Flow last_arm = flow;
        flow = open.back().before;
        if (rows_.ops[structure_.parent(id)] == Op::If) {
          flow.continued = narrowest(open.back().first_arm.continued, last_arm.continued);
          flow.broke = narrowest(open.back().first_arm.broke, last_arm.broke);
        }
        open.pop_back();
      } else if (op == Op::Break || op == Op::Continue) {
        jump(id, flow);
      }
    }
  }

  void jump(RowId id, Flow& flow) {
    const Agreement taken = flow.for_jump();
    const bool is_break = rows_.ops[id] == Op::Break;
    LoopFacts& loop = loops_[structure_.loop_around(id)];
    Agreement& in_loop = is_break ? loop.breaks : loop.continues;
    Agreement& in_pass = is_break ? flow.broke : flow.continued;
    changed_ |= taken.scope > in_loop.scope;
    in_loop = narrowest(in_loop, taken);
    in_pass = narrowest(in_pass, taken);
    result_.jump[id] = taken.scope;
  }

  Scope condition_scope(RowId if_row) const {
    return result_.values[rows_.operands[0][if_row]].uniform_scope();
  }

  // Follows a change to every row seen so far, through conditions too, so that a long chain of variables
  // takes no more walks.
  void update_value(RowId id) {
    if (id >= visited_) {
      visited_ = id + 1;
      result_.values[id] = compute(id);
      revisit(users_[id], id);
    } else {
      pending_.emplace_back(id, no_row);
    }
    while (!pending_.empty()) {
      const auto [next, source] = pending_.back();
      pending_.pop_back();
      if (rows_.ops[next] == Op::If) {
        follow_condition(next);
        continue;
      }
      // A merge may have thousands of edges, and only this one is new.
      const bool is_edge = source != no_row && range_of_merge_[next] != no_row;
      const Shape shape = meet(result_.values[next], is_edge ? result_.values[source] : compute(next));
      if (shape == result_.values[next]) continue;
      result_.values[next] = shape;
      changed_ = true;
      revisit(users_[next], next);
    }
  }

  void revisit(const std::vector<RowId>& rows, RowId source = no_row) {
    for (const RowId row : rows) {
      if (row < visited_) pending_.emplace_back(row, source);
    }
  }

  // What the next walk would find for this `If`.
  void follow_condition(RowId id) {
    revisit(ranges_[id].merges);
    const Agreement taken{condition_scope(id), id};
    const RowId loop = structure_.loop_around(id);
    const auto narrow = [&](Agreement& in_loop) {
      if (taken.scope > in_loop.scope) revisit(ranges_[loop].merges);
      in_loop = narrowest(in_loop, taken);
    };
    if (ranges_[id].breaks) narrow(loops_[loop].breaks);
    if (ranges_[id].continues) narrow(loops_[loop].continues);
  }

  Shape compute(RowId id) {
    if (range_of_merge_[id] != no_row) return merge_shape(id);
    return rows_.ops[id] == Op::Get ? Shape{} : rules_.shape_of(rows_[id], result_.values);
  }

  Shape merge_shape(RowId id) {
    const SymbolId variable = rows_[id].symbol();
    const bool is_header = rows_.ops[range_of_merge_[id]] == Op::Loop;
    const RowId opener = opener_of_merge(id);

    std::optional<Shape> shape;
    bool edges_differ = false;
    const RowId last_value = rows_.operands[0][edges_[variable].back()];
    for (const RowId edge : edges_[variable]) {
      const RowId value = rows_.operands[0][edge];
      if (value < visited_ && value != id)
        shape = meet(shape.value_or(result_.values[value]), result_.values[value]);
      // All enter a loop together, so the edge from before it competes with no other.
      if (!is_header || rows_.ops[edge] != Op::Declare) edges_differ |= value != last_value;
    }

    Scope together = Scope::Grid;
    const LoopFacts& loop = loops_[opener];
    if (rows_.ops[opener] == Op::If) {
      if (edges_differ) together = condition_scope(opener);
    } else if (is_header) {
      if (edges_differ) together = loop.continues.scope;
    } else if (edges_differ || loop.repeats) {
      together = loop.breaks.scope;
    }
    result_.merges_apart[variable] = together == Scope::Invocation;
    const Shape merged = shape.value_or(Shape{});
    return meet(merged, {together, merged.zero_bits, merged.stride});
  }

  const Rows& rows_;
  Structure structure_;
  ShapeRules rules_;
  std::vector<std::vector<RowId>> edges_;
  std::vector<std::vector<RowId>> users_;
  std::vector<LoopFacts> loops_;
  std::vector<RangeFacts> ranges_;
  std::vector<RowId> range_of_merge_;             // The `Loop` or `End` that a merge follows.
  std::vector<std::pair<RowId, RowId>> pending_;  // A row, and the operand that changed, if any.
  RowId visited_ = 0;
  bool changed_ = false;
  Shapes result_;
};

}  // namespace

Shapes shapes_in_workgroup(const Ssa& program) { return ShapeSolver(program, 0).solve(); }
Shapes shapes_in_vector(const Ssa& program, u32 lanes) { return ShapeSolver(program, lanes).solve(); }
Shapes shapes_without_ordering(const Ssa& program) {
  return ShapeSolver(program, ShapeRules::unordered).solve();
}

}  // namespace lockstep
