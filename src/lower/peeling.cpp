#include "lower/peeling.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ir/rewriter.h"
#include "lower/comparisons.h"
#include "lower/counted_loops.h"
#include "lower/cuts.h"

namespace lockstep::lower {
namespace {

constexpr u32 longest_peeled_loop = 400;
constexpr u32 most_added_rows = 2000;
constexpr u64 largest_stride = 64;

/// An invocation stays in the loop if `position + iteration * step < end`.
struct Exit {
  RowId test;  ///< The `If` at the loop's head.
  RowId position;
  RowId end;
  RowId iteration = no_row;
  RowId step = no_row;
};

bool is_merge(const Rows& rows, RowId id) { return (rows.marks[id] & mark::merge) != 0; }

/// The loop must be an innermost one, whose only `break` is in its first `if`.
RowId only_exit_of(const Rows& rows, const Structure& structure, RowId loop) {
  const RowId end = structure.end_of(loop);
  if (end - loop > longest_peeled_loop) return no_row;
  RowId test = loop + 1;
  while (is_merge(rows, test) || info(rows.ops[test]).is_pure) ++test;
  if (rows.ops[test] != Op::If || structure.else_of(test) != no_row) return no_row;
  RowId jump = test + 1;
  while (rows.ops[jump] == Op::Set) ++jump;
  if (rows.ops[jump] != Op::Break) return no_row;
  const bool goes_on = std::none_of(rows.ops.begin() + jump + 1, rows.ops.begin() + end, [](Op op) {
    return op == Op::Break || op == Op::Loop || is_barrier(op);
  });
  return goes_on ? test : no_row;
}

std::optional<Exit> exit_of(const ProgramData& program, const Structure& structure, const Shapes& shapes,
                            RowId loop, Scope scope) {
  const Rows& rows = program.rows;
  const RowId test = only_exit_of(rows, structure, loop);
  if (test == no_row) return std::nullopt;
  const Implied stays = implied_outcomes(program, rows.operands[0][test], false);
  if (stays.all.size() != 1 || !stays.are_sufficient ||
      !is_integer_comparison(program, stays.all[0].condition))
    return std::nullopt;
  const Row comparison = rows[stays.all[0].condition];
  if (comparison.op == Op::Eq || comparison.op == Op::Ne) return std::nullopt;
  const Comparison order = as_order(comparison, stays.all[0].is_true);
  const auto is_uniform = [&](RowId id) { return shapes.values[id].is_uniform(scope); };
  Exit exit{test, order.smaller, order.larger};
  const std::optional<SteppedCount> steps = as_stepped_count(program, order.larger);
  if (steps && order.smaller == counter_of(rows, loop)) {
    if (!is_uniform(order.smaller) || !is_uniform(steps->stride)) return std::nullopt;
    exit = {test, steps->low, steps->high, order.smaller, steps->stride};
  }
  const Shape& position = shapes.values[exit.position];
  const bool rises = position.scope <= scope && position.stride != 0 && position.stride <= largest_stride;
  return rises && is_uniform(exit.end) && size_of(rows.types[exit.end]) == 4 ? std::optional(exit)
                                                                             : std::nullopt;
}

class Peeler : Rewriter {
 public:
  /// `lanes` is 0 for a whole workgroup.
  Peeler(const Ssa& program, const Structure& structure, const Shapes& shapes, u32 lanes)
      : Rewriter(program),
        structure_(structure),
        shapes_(shapes),
        lanes_(lanes),
        edges_(assignments_by_variable(program)) {}

  Ssa run(const std::function<bool(RowId)>& is_wanted) {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      // The edges into a loop stand right before it.
      RowId loop = id;
      while (loop < in.rows.size() && in.rows.ops[loop] == Op::Declare) ++loop;
      const bool may_peel = loop < in.rows.size() && in.rows.ops[loop] == Op::Loop && is_wanted(loop) &&
                            out.rows.size() - id <= most_added_rows;
      const std::optional<Exit> exit =
          may_peel ? exit_of(in, structure_, shapes_, loop, lanes_ == 0 ? Scope::Workgroup : Scope::Lanes)
                   : std::nullopt;
      const bool peels = exit && has_plain_variables(id, loop, exit->test);
      if (peels) write_uniform_copy(id, loop, *exit);
      for (; id <= loop && id < in.rows.size(); ++id) {
        const RowId copied = copy(id);
        if (peels && id < loop) out.rows.operands[0][copied] = handed_over_.at(in.rows.immediates[id]);
      }
      --id;
    }
    return Ssa(remove_dead_rows(out));
  }

  std::vector<SymbolId> originals;  ///< Of the added variables.

 private:
  /// Whether the edges are those of the loop's phis, and it has no mutable variable.
  bool has_plain_variables(RowId first_edge, RowId loop, RowId test) const {
    RowId phis = 0;
    for (RowId id = loop + 1; id < structure_.end_of(loop); ++id) {
      if (id == test) id = structure_.end_of(test);
      if (info(in.rows.ops[id]).group != OpGroup::Variable) continue;
      const RowId declared = edges_[in.rows.immediates[id]].front();
      if (declared < first_edge || (in.rows.ops[id] == Op::Get && !is_merge(in.rows, id))) return false;
      if (in.rows.ops[id] == Op::Get && declared < loop) ++phis;
    }
    return phis == loop - first_edge;
  }

  SymbolId twin_of(SymbolId variable) {
    originals.push_back(variable);
    return add_variable(in.symbols[variable].type);
  }

  void write_uniform_copy(RowId first_edge, RowId loop, const Exit& exit) {
    std::map<SymbolId, SymbolId> twins;
    std::map<SymbolId, SymbolId> results;
    for (RowId id = first_edge; id <= structure_.end_of(loop); ++id) {
      if (id == exit.test) {
        out.append(Op::If, {write_test(exit)});
        for (RowId phi = loop + 1; is_merge(in.rows, phi); ++phi) {
          const SymbolId variable = in.rows[phi].symbol();
          out.append(Op::Set, {new_row[phi]}, results[variable] = twin_of(variable));
        }
        out.append(Op::Break);
        out.append(Op::End);
        id = structure_.end_of(id);
        continue;
      }
      const RowId copied = copy(id);
      out.rows.marks[copied] &= ~mark::counter;
      if (info(in.rows.ops[id]).group != OpGroup::Variable || in.symbol_of(id).kind != SymbolKind::Variable)
        continue;
      const auto [twin, is_new] = twins.try_emplace(in.rows[id].symbol());
      if (is_new) twin->second = twin_of(twin->first);
      out.rows.immediates[copied] = twin->second;
    }
    for (const auto& [variable, result] : results) {
      handed_over_[variable] = out.append(Op::Get, {}, result);
      out.rows.marks.back() = mark::merge;
    }
  }

  /// Whether some invocation may leave. In `i64` nothing wraps.
  RowId write_test(const Exit& exit) {
    const auto wide = [&](RowId id) { return out.append(Op::Convert, {id}, 0, Type::I64); };
    const u64 stride = shapes_.values[exit.position].stride;
    const Type type = in.rows.types[exit.position];
    RowId first = new_row[exit.position];
    if (lanes_ == 0) {
      const RowId place = out.append(Op::Convert, {out.append(Op::LocalId)}, 0, type);
      first = out.append(Op::Sub, {first, out.append(Op::Mul, {place, out.append_constant(type, stride)})});
    } else {
      first = out.append(Op::FirstLane, {first});
    }
    const u32 others = (lanes_ == 0 ? in.workgroup.x : lanes_) - 1;
    RowId last = out.append(Op::Add, {wide(first), out.append_constant(Type::I64, stride * others)});
    if (exit.iteration == no_row) return out.append(Op::Ge, {last, wide(new_row[exit.end])});
    const RowId step = wide(new_row[exit.step]);
    last = out.append(Op::Add, {last, out.append(Op::Mul, {wide(new_row[exit.iteration]), step})});
    const RowId leaves = out.append(Op::Ge, {last, wide(new_row[exit.end])});
    return out.append(Op::Or, {leaves, out.append(Op::Eq, {step, out.append_constant(Type::I64, 0)})});
  }

  const Structure& structure_;
  const Shapes& shapes_;
  u32 lanes_;
  std::vector<std::vector<RowId>> edges_;
  std::map<SymbolId, RowId> handed_over_;  // For each phi of the loop, its value after the copy.
};

}  // namespace

bool is_peelable(const ProgramData& program, const Structure& structure, const Shapes& shapes, RowId loop) {
  return exit_of(program, structure, shapes, loop, Scope::Workgroup).has_value();
}

Ssa peel_for_workgroup(Ssa program) {
  if (!program.uses(Op::Loop) || program.workgroup.x <= subgroup_size) return program;
  const Structure structure(program.rows);
  const Shapes shapes = shapes_in_workgroup(program);
  const std::vector<bool> strides = find_strided_loops(program, structure, shapes);
  if (std::ranges::count(strides, true) == 0) return program;
  return Peeler(program, structure, shapes, 0).run([&](RowId loop) { return strides[loop]; });
}

void peel_for_vector(Region<Ssa>& region) {
  if (region.width == 1 || !region.code.uses(Op::Loop)) return;
  const Ssa code = std::move(region.code);
  const Structure structure(code.rows);
  const Shapes shapes = shapes_in_vector(code, region.width);
  Peeler peeler(code, structure, shapes, region.width);
  region.code = peeler.run([](RowId) { return true; });
  for (const SymbolId variable : peeler.originals) region.origin.push_back(SymbolId{region.origin[variable]});
}

}  // namespace lockstep::lower
