#include "lower/interior.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "ir/rewriter.h"
#include "lower/bounds.h"
#include "lower/comparisons.h"
#include "lower/folding.h"
#include "lower/regions.h"
#include "lower/straightening.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_doubled_rows = 4000;
/// A bound on `gid` below this picks out a few invocations, and is no border.
constexpr Wide smallest_border = 32;
/// A test that allows for a larger value of something unknown would always fail.
constexpr Wide largest_plausible_limit = Wide{1} << 16;
/// The test computes in `i64`. With these limits it cannot overflow.
constexpr Wide largest_tested_value = Wide{1} << 33;
constexpr Wide largest_tested_factor = Wide{1} << 20;
constexpr Wide largest_tested_constant = Wide{1} << 60;

/// Rows with their factors.
using Sum = std::vector<std::pair<RowId, i32>>;

/// What a vector must show to run the second version.
struct InteriorTest {
  std::map<Sum, Wide> nonnegative;  ///< The least constant for each sum.
  std::set<RowId> wide_values;      ///< These must be small enough to test.
  std::vector<RowId> conditions;    ///< These must be true.
};

class Guesser : public RangeAnalysis {
 public:
  /// The test will stand before the row `start`, which is in no range, and may use the values before that.
  Guesser(const Ssa& code, const Shapes& shapes, RowId start = 0)
      : RangeAnalysis(code),
        rows_(code.rows),
        guesses_(rows_.size()),
        is_early_(rows_.size()),
        shapes_(shapes) {
    const RowCounter accesses(rows_.size(), [&](RowId id) { return is_access(rows_.ops[id]); });
    std::vector<bool> needs_only_sources(rows_.size());
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      const auto is_early_and_uniform = [&](RowId operand) {
        return is_early_[operand] && shapes.values[operand].is_uniform();
      };
      const std::span operands = std::span(row.operands).first(row.operand_count());
      needs_only_sources[id] =
          (info(row.op).is_pure || row.op == Op::FirstLane) &&
          std::ranges::all_of(operands, [&](RowId operand) { return needs_only_sources[operand]; });
      is_early_[id] = needs_only_sources[id] && row.op != Op::LocalId && row.op != Op::Lane &&
                      !shapes.values[id].is_varying() &&
                      (row.op == Op::FirstLane || std::ranges::all_of(operands, is_early_and_uniform));
      if (id < start) is_early_[id] = needs_only_sources[id] = structure.parent(id) == no_row;
      if (row.op == Op::If && id >= start) guess_branch(id, accesses);
    }
    for (RowId id = rows_.size(); id-- > start;) pass_on_interest(id);
    std::fill_n(guesses_.begin(), start, Guess{});
  }

  InteriorTest test;
  std::map<SymbolId, RowId> lengths;    ///< The test may cover the accesses to these buffers.
  std::vector<RowId> covered_accesses;  ///< In bounds for all lanes, even the inactive ones.

 private:
  struct Guess {
    std::optional<bool> outcome;
    bool is_for_check = false;
    bool is_of_interest = false;  // A guess or an index depends on the row.
  };

  // The likely arm is the one that does not end the invocation or the iteration, or else the one with more
  // work in memory.
  void guess_branch(RowId id, const RowCounter& accesses) {
    const RowId end = structure.end_of(id);
    const RowId middle = std::min(structure.else_of(id), end);
    const Op last = rows_.ops[middle - 1];
    if (last == Op::Break) return;
    const bool is_taken = last != Op::Return && last != Op::Continue &&
                          accesses.count(id, middle) >= accesses.count(middle, end);
    const RowId condition = rows_.operands[0][id];
    for (const auto [part, is_true] : implied_outcomes(program, condition, is_taken).all)
      guesses_[part] = {is_true, rows_.ops[condition] == Op::Unlikely, true};
  }

  void pass_on_interest(RowId id) {
    const Row row = rows_[id];
    if (is_access(row.op)) guesses_[row.operands[0]].is_of_interest = true;
    const bool keeps_order = row.op == Op::Add || row.op == Op::Sub || row.op == Op::Mul ||
                             row.op == Op::Convert || row.op == Op::Min || row.op == Op::Max ||
                             row.op == Op::Clamp;
    if (!guesses_[id].is_of_interest || !(keeps_order || guesses_[id].outcome)) return;
    for (std::size_t i = 0; i < row.operand_count(); ++i) guesses_[row.operands[i]].is_of_interest = true;
  }

  std::optional<bool> guessed_outcome(RowId comparison) const override {
    return guesses_[comparison].outcome;
  }

  bool suppose(const LinearForm& form, RowId for_row, Purpose purpose) override {
    const std::optional<LinearForm> early =
        guesses_[for_row].is_of_interest ? in_early_values(form) : std::nullopt;
    if (!early) return false;
    Sum sum;
    Range range{early->constant, early->constant};
    for (const auto [unknown, factor] : early->terms()) {
      const RowId row = values.unknown(unknown).row;
      const Range whole = Range::of(rows_.types[row]);
      const Wide low = std::max(whole.low, -largest_tested_value);
      const Wide high = std::min(whole.high, largest_tested_value);
      range = {range.low + factor * (factor > 0 ? low : high),
               range.high + factor * (factor > 0 ? high : low)};
      if (std::abs(factor) > largest_tested_factor) return false;
      sum.emplace_back(row, factor);
    }
    if (range.low < 0) {
      if (facts.range_of(*early).high < 0 || range.high < 0 || early->constant > largest_tested_constant)
        return false;
      const bool is_expected = purpose == Purpose::NoWrap || guesses_[for_row].is_for_check;
      if (!is_expected && !holds_in_interior(form, *early, for_row)) return false;
      require(sum, early->constant);
    }
    for (const auto& [row, factor] : sum) {
      if (size_of(rows_.types[row]) == 8) test.wide_values.insert(row);
    }
    return true;
  }

  // The ends of all such accesses are tested together, in place of one test at each.
  void visit_access(RowId id) override {
    const Row row = rows_[id];
    const auto length = lengths.find(row.symbol());
    if (length == lengths.end() || (row.op != Op::Load && row.op != Op::Store)) return;
    // A buffer that a launch's flag keeps out of use may be empty.
    for (RowId range = structure.parent(id); range != no_row; range = structure.parent(range)) {
      if (rows_.ops[range] == Op::If && shapes_.values[rows_.operands[0][range]].is_uniform(Scope::Grid))
        return;
    }
    const LinearForm index = values.modulo_width(row.operands[0]);
    Sum rising;
    Sum falling = {{length->second, 1}};
    for (const auto [unknown, factor] : index.terms()) {
      const RowId term = values.unknown(unknown).row;
      if (term == no_row || !is_early_[term] || size_of(rows_.types[term]) != 4 ||
          std::abs(factor) > largest_tested_factor)
        return;
      rising.emplace_back(term, factor);
      falling.emplace_back(term, -factor);
    }
    require(rising, index.constant);
    require(falling, -1 - index.constant);
    covered_accesses.push_back(id);
  }

  void require(const Sum& sum, Wide constant) {
    Wide& least = test.nonnegative.try_emplace(sum, constant).first->second;
    least = std::min(least, constant);
  }

  /// A form that is no greater, of values that the start of the region can compute.
  std::optional<LinearForm> in_early_values(LinearForm form) const {
    // A counter's limits have only earlier unknowns, so this ends.
    for (u32 i = form.size; i-- > 0;) {
      const auto [unknown, factor] = form.slots[i];
      const RowId row = values.unknown(unknown).row;
      if (row != no_row && is_early_[row]) continue;
      const Range range = facts.range_of(unknown);
      LinearForm limit{factor > 0 ? range.low : range.high};
      if (const auto counter = counters.find(unknown); counter != counters.end()) {
        limit = factor > 0 ? counter->second.first : counter->second.last;
      } else if (limit.constant > largest_plausible_limit || limit.constant < -largest_plausible_limit) {
        return std::nullopt;
      }
      std::optional<LinearForm> next = form.plus(-factor, LinearForm::of(unknown));
      if (next) next = next->plus(factor, limit);
      if (!next) return std::nullopt;
      form = *next;
      i = form.size;
    }
    return form;
  }

  /// Whether it keeps `gid` or a counter away from one end of its range, which most of a launch does.
  bool holds_in_interior(const LinearForm& form, const LinearForm& early, RowId for_row) const {
    u32 rising = 0;
    u32 falling = 0;
    for (const auto [unknown, factor] : early.terms()) {
      if (depends_on_position(values.unknown(unknown).row)) ++(factor > 0 ? rising : falling);
    }
    const bool has_extent = rising + falling < early.size;
    if (rising != 0 && falling != 0) return false;
    if (falling != 0) return has_extent || early.constant >= smallest_border;
    if (early.constant >= Range::of(Type::I32).high) return true;
    // In `min(gid.x, n)` and `gid.x != n`, the interior lies below `n`.
    const Op op = rows_.ops[for_row];
    const bool could_go_either_way = op == Op::Min || op == Op::Max || op == Op::Eq || op == Op::Ne;
    if (rising != 0)
      return (!has_extent || !could_go_either_way) && (has_extent || early.constant > -smallest_border);
    return std::ranges::any_of(form.terms(), [&](const LinearForm::Term& term) {
      return term.factor < 0 && counters.contains(term.unknown);
    });
  }

  bool depends_on_position(RowId id) const {
    const Row row = rows_[id];
    if (row.op != Op::Mul) return row.op == Op::GlobalId;
    return rows_.ops[row.operands[0]] == Op::GlobalId || rows_.ops[row.operands[1]] == Op::GlobalId;
  }

  const Rows& rows_;
  std::vector<Guess> guesses_;
  std::vector<bool> is_early_;  // It needs only sources, and is `gid.x` or the same in all lanes.
  const Shapes& shapes_;
};

/// Appends the test to `pass.out`, which has the rows before `start` already, and gives whether it fails.
RowId write_test(Rewriter& pass, const InteriorTest& test, const Shapes& shapes, u32 width, RowId start = 0) {
  std::vector<bool> is_needed(pass.in.rows.size());
  for (const RowId id : test.wide_values) is_needed[id] = true;
  for (const RowId id : test.conditions) is_needed[id] = true;
  for (const auto& [sum, constant] : test.nonnegative) {
    for (const auto& [id, factor] : sum) is_needed[id] = true;
  }
  for (RowId id = pass.in.rows.size(); id-- > 0;) {
    const Row row = pass.in.rows[id];
    for (std::size_t i = 0; is_needed[id] && i < row.operand_count(); ++i) is_needed[row.operands[i]] = true;
  }
  for (RowId id = start; id < pass.in.rows.size(); ++id) {
    if (is_needed[id]) pass.copy(id);
  }

  ProgramData& out = pass.out;
  const auto number = [&](Wide value) { return out.append_constant(Type::I64, static_cast<u64>(value)); };
  const auto in_first_lane = [&](RowId id) {
    const RowId value = pass.new_row[id];
    return out.append(Op::Convert,
                      {shapes.values[id].is_uniform() ? value : out.append(Op::FirstLane, {value})}, 0,
                      Type::I64);
  };
  RowId signs = number(0);
  const auto require = [&](RowId nonnegative) { signs = out.append(Op::Or, {signs, nonnegative}); };
  for (const RowId id : test.wide_values) {
    const RowId value = in_first_lane(id);
    require(
        out.append(Op::Add, {value, number(is_signed(pass.in.rows.types[id]) ? largest_tested_value : 0)}));
    require(out.append(Op::Sub, {number(largest_tested_value), value}));
  }
  const auto plus_term = [&](RowId total, RowId id, i32 factor) {
    const RowId first = in_first_lane(id);
    const u64 to_worst_lane = factor < 0 ? shapes.values[id].stride * (width - 1) : 0;
    const RowId worst = out.append(Op::Add, {first, number(to_worst_lane)});
    return out.append(Op::Add, {total, out.append(Op::Mul, {worst, number(factor)})});
  };
  std::vector<bool> moves_along_row(pass.in.rows.size());
  for (RowId id = 0; id < pass.in.rows.size(); ++id) {
    const Row row = pass.in.rows[id];
    moves_along_row[id] =
        info(row.op).group == OpGroup::Source
            ? !shapes.values[id].is_uniform(Scope::Grid) && (row.immediate == 0 || pass.in.workgroup.y > 1)
            : std::ranges::any_of(std::span(row.operands).first(row.operand_count()),
                                  [&](RowId operand) { return moves_along_row[operand]; });
  }
  // Of the sums with the same ids only the least matters, and LLVM finds that once for a row of vectors.
  std::map<Sum, RowId> least_rest;
  for (const auto& [sum, constant] : test.nonnegative) {
    Sum ids;
    RowId rest = number(constant);
    for (const auto& [id, factor] : sum) {
      if (!moves_along_row[id]) {
        rest = plus_term(rest, id, factor);
      } else {
        ids.emplace_back(id, factor);
      }
    }
    const auto [entry, is_new] = least_rest.try_emplace(ids, rest);
    if (!is_new) entry->second = out.append(Op::Min, {entry->second, rest});
  }
  for (auto [ids, total] : least_rest) {
    for (const auto& [id, factor] : ids) total = plus_term(total, id, factor);
    require(total);
  }
  RowId fails = out.append(Op::Lt, {signs, number(0)});
  for (const RowId id : test.conditions)
    fails = out.append(Op::Or, {fails, out.append(Op::Not, {pass.new_row[id]})});
  return fails;
}

/// A rough measure of what a vector loses to masks and gathers.
u32 count_obstacles(const Ssa& code, const Shapes& shapes) {
  u32 count = 0;
  for (RowId id = 0; id < code.rows.size(); ++id) {
    const Op op = code.rows.ops[id];
    if (op != Op::If && !is_access(op)) continue;
    const RowId operand = code.rows.operands[0][id];
    // A gather costs more than a mask.
    if (shapes.values[operand].is_varying()) count += op == Op::If ? 1 : 2;
    if (code.rows.ops[operand] == Op::Unlikely) ++count;
  }
  return count;
}

/// Those that a guess has not settled.
u32 count_branches_in_loops(const Ssa& code, bool only_checks) {
  const Structure structure(code.rows);
  u32 count = 0;
  for (RowId id = 0; id < code.rows.size(); ++id) {
    if (code.rows.ops[id] != Op::If || structure.loop_around(id) == no_row) continue;
    const Op condition = code.rows.ops[code.rows.operands[0][id]];
    count += condition == Op::Unlikely || (!only_checks && condition != Op::Const) ? 1 : 0;
  }
  return count;
}

/// Where the first statement starts that has a check in a loop, or 0.
RowId start_of_checked_loop(const Ssa& code) {
  const Structure structure(code.rows);
  for (RowId id = 0; id < code.rows.size(); ++id) {
    if (code.rows.ops[id] != Op::Unlikely || structure.loop_around(id) == no_row) continue;
    while (structure.parent(id) != no_row) id = structure.parent(id);
    while (id != 0 && code.rows.ops[id - 1] == Op::Declare) --id;
    return id;
  }
  return 0;
}

/// The rows from `start` on, as they are and by the findings.
Ssa both_versions_of_rest(const Ssa& code, RowId start, const InteriorTest& test, const Shapes& shapes,
                          std::span<const RowFinding> findings) {
  Rewriter pass(code);
  ProgramData& out = pass.out;
  std::vector<SymbolId> variables(code.symbols.size());
  std::iota(variables.begin(), variables.end(), 0);
  std::vector<bool> is_shared(code.symbols.size());
  for (RowId id = 0; id < start; ++id) {
    pass.copy(id);
    if (info(code.rows.ops[id]).has_symbol) is_shared[code.rows.immediates[id]] = true;
  }
  out.append(Op::If, {write_test(pass, test, shapes, 1, start)});
  for (RowId id = start; id < code.rows.size(); ++id) pass.copy(id);
  out.append(Op::Else);

  std::vector<RowFinding> moved(out.rows.size());
  for (RowId id = start; id < code.rows.size(); ++id) {
    Row row = pass.translated(id);
    if (info(row.op).group == OpGroup::Variable && !is_shared[row.symbol()]) {
      SymbolId& own = variables[row.symbol()];
      if (own == row.symbol()) own = out.add_symbol(code.symbol_of(id));
      row.immediate = own;
    }
    const u8 marks = code.rows.marks[id] | (findings[id].is_in_bounds ? mark::in_bounds : 0);
    pass.new_row[id] = out.rows.append(row, code.rows.positions[id], marks);
    RowFinding& finding = moved.emplace_back(findings[id]);
    if (finding.same_as != no_row) finding.same_as = pass.new_row[finding.same_as];
  }
  out.append(Op::End);
  moved.emplace_back();
  return fold(Ssa(std::move(out)), moved);
}

/// Gives the interior variables of its own, and lists the originals of those in `copied_variables`. The test
/// and the shapes refer to the rows of `guessed`, which has the symbols of `code`.
Ssa both_versions(const Ssa& code, const Ssa& guessed, const Ssa& interior, const InteriorTest& test,
                  const Shapes& shapes, u32 width, std::vector<SymbolId>& copied_variables) {
  Rewriter test_pass(guessed);
  test_pass.out.append(Op::If, {write_test(test_pass, test, shapes, width)});
  Rewriter pass(code, std::move(test_pass.out));
  ProgramData& out = pass.out;
  for (RowId id = 0; id < code.rows.size(); ++id) pass.copy(id);
  out.append(Op::Else);
  const RowId start = out.rows.size();
  std::map<SymbolId, SymbolId> own_variables;
  for (RowId id = 0; id < interior.rows.size(); ++id) {
    Row row = interior.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] += start;
    if (info(row.op).has_symbol && interior.symbol_of(id).kind == SymbolKind::Variable) {
      const auto [entry, is_new] = own_variables.try_emplace(row.symbol(), out.symbols.size());
      if (is_new) {
        out.add_symbol(interior.symbol_of(id));
        copied_variables.push_back(row.symbol());
      }
      row.immediate = entry->second;
    }
    out.rows.append(row, interior.rows.positions[id], interior.rows.marks[id]);
  }
  out.append(Op::End);
  return Ssa(std::move(out));
}

}  // namespace

void add_interior_version(Region<Ssa>& region) {
  const Ssa& code = region.code;
  if (region.width == 1 || code.rows.size() > most_doubled_rows) return;
  // One mask, as from `if gid.x < n`, costs less than the time to compile a second version.
  const u32 obstacles = count_obstacles(code, shapes_in_vector(code, region.width));
  if (obstacles < 2) return;
  Straightened straight = straighten_indices(code, region.width);
  std::map<SymbolId, RowId> lengths;
  for (SymbolId id = 0; id < code.symbols.size(); ++id) {
    if (code.symbols[id].is_buffer()) lengths[id] = straight.code.append(Op::Len, {}, id);
  }
  const Shapes shapes = shapes_in_vector(straight.code, region.width);
  Guesser guesser(straight.code, shapes);
  guesser.test.conditions = straight.guesses;
  guesser.lengths = std::move(lengths);
  const std::vector<RowFinding> findings = guesser.run();
  for (const RowId id : guesser.covered_accesses)
    straight.code.rows.marks[id] |=
        mark::in_bounds | (straight.code.rows.ops[id] == Op::Load ? mark::unmasked : 0);
  const Ssa interior = fold(straight.code, findings);
  if (count_obstacles(interior, shapes_in_vector(interior, region.width)) + 2 > obstacles) return;
  std::vector<SymbolId> copied_variables;
  region.code =
      both_versions(code, straight.code, interior, guesser.test, shapes, region.width, copied_variables);
  for (const SymbolId variable : copied_variables) region.origin.push_back(SymbolId{region.origin[variable]});
}

void add_interior_version(Ssa& thread, bool has_stacked_rows) {
  const auto needs_company = [](Op op) { return is_barrier(op) || info(op).group == OpGroup::Subgroup; };
  if (thread.rows.size() > most_doubled_rows || std::ranges::any_of(thread.rows.ops, needs_company)) return;
  const u32 branches = count_branches_in_loops(thread, !has_stacked_rows);
  if (branches == 0) return;
  const RowId start = start_of_checked_loop(thread);
  const Shapes one_lane{.values = std::vector(thread.rows.size(), Shape{Scope::Lanes})};
  Guesser guesser(thread, one_lane, start);
  const std::vector<RowFinding> findings = guesser.run();
  Ssa both = both_versions_of_rest(thread, start, guesser.test, one_lane, findings);
  if (count_branches_in_loops(both, !has_stacked_rows) < 2 * branches) thread = std::move(both);
}

}  // namespace lockstep::lower
