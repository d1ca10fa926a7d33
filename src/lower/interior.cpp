#include "lower/interior.h"

#include <algorithm>
#include <numeric>

#include "ir/rewriter.h"
#include "lower/bounds.h"
#include "lower/folding.h"
#include "lower/interior_guesses.h"
#include "lower/regions.h"
#include "lower/straightening.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_doubled_rows = 4000;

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
                          std::span<const RowFinding> findings, std::vector<SymbolId>& copied_variables) {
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
      if (own == row.symbol()) {
        own = out.add_symbol(code.symbol_of(id));
        copied_variables.push_back(row.symbol());
      }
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

/// A test, with the code and the shapes that it refers to.
struct Round {
  Ssa code;
  Shapes shapes;
  InteriorTest test;
};

/// Gives the code that is left where the round's test passes.
Ssa guess_round(const Ssa& code, u32 width, Round& round) {
  Straightened straight = straighten_indices(code, width);
  round.code = std::move(straight.code);
  std::map<SymbolId, RowId> lengths;
  for (SymbolId id = 0; id < code.symbols.size(); ++id) {
    if (code.symbols[id].is_buffer()) lengths[id] = round.code.append(Op::Len, {}, id);
  }
  round.shapes = shapes_in_vector(round.code, width);
  InteriorGuesses guesses = guess_for_vector(round.code, round.shapes, lengths);
  round.test = std::move(guesses.test);
  round.test.conditions = std::move(straight.guesses);
  for (const RowId id : guesses.covered_accesses)
    round.code.rows.marks[id] |= mark::in_bounds | (round.code.rows.ops[id] == Op::Load ? mark::unmasked : 0);
  return fold(round.code, guesses.findings);
}

/// Gives the interior variables of its own, and lists the originals of those in `copied_variables`.
Ssa both_versions(const Ssa& code, const Ssa& interior, std::span<const Round> rounds, u32 width,
                  std::vector<SymbolId>& copied_variables) {
  ProgramData start_of_both = code.without_rows();
  RowId fails = no_row;
  for (const Round& round : rounds) {
    Rewriter test_pass(round.code, std::move(start_of_both));
    const RowId own = write_test(test_pass, round.test, round.shapes, width);
    fails = fails == no_row ? own : test_pass.out.append(Op::Or, {fails, own});
    start_of_both = std::move(test_pass.out);
  }
  start_of_both.append(Op::If, {fails});
  Rewriter pass(code, std::move(start_of_both));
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

/// Gives the originals of the variables that it has added.
std::vector<SymbolId> add_version_for_vector(Region<Ssa>& region) {
  const Ssa& code = region.code;
  if (code.rows.size() > most_doubled_rows) return {};
  // One mask, as from `if gid.x < n`, costs less than the time to compile a second version.
  const u32 obstacles = count_obstacles(code, shapes_in_vector(code, region.width));
  if (obstacles < 2) return {};
  // An index that was chosen by a branch shows its form only once that is gone, so a second round may find
  // more.
  constexpr u32 most_rounds = 2;
  std::vector<Round> rounds;
  Ssa interior = code;
  u32 left = obstacles;
  while (rounds.size() < most_rounds && left != 0) {
    Round round;
    Ssa next = guess_round(interior, region.width, round);
    const u32 still_left = count_obstacles(next, shapes_in_vector(next, region.width));
    if (still_left >= left) break;
    rounds.push_back(std::move(round));
    interior = std::move(next);
    left = still_left;
  }
  if (left + 2 > obstacles) return {};
  std::vector<SymbolId> copied_variables;
  region.code = both_versions(code, interior, rounds, region.width, copied_variables);
  return copied_variables;
}

/// Likewise.
std::vector<SymbolId> add_version_for_thread(Ssa& thread, bool has_stacked_rows) {
  const auto needs_company = [](Op op) { return is_barrier(op) || info(op).group == OpGroup::Subgroup; };
  if (thread.rows.size() > most_doubled_rows || std::ranges::any_of(thread.rows.ops, needs_company))
    return {};
  const u32 branches = count_branches_in_loops(thread, !has_stacked_rows);
  if (branches == 0) return {};
  const RowId start = start_of_checked_loop(thread);
  const Shapes one_lane{.values = std::vector(thread.rows.size(), Shape{Scope::Lanes})};
  const InteriorGuesses guesses = guess_for_thread(thread, one_lane, start);
  std::vector<SymbolId> copied_variables;
  Ssa both = both_versions_of_rest(thread, start, guesses.test, one_lane, guesses.findings, copied_variables);
  if (count_branches_in_loops(both, !has_stacked_rows) >= 2 * branches) return {};
  thread = std::move(both);
  return copied_variables;
}

}  // namespace

void add_interior_version(Region<Ssa>& region) {
  const std::vector<SymbolId> copied_variables =
      region.width == 1 ? add_version_for_thread(region.code, false) : add_version_for_vector(region);
  for (const SymbolId variable : copied_variables) region.origin.push_back(SymbolId{region.origin[variable]});
}

void add_interior_version(Ssa& thread, bool has_stacked_rows) {
  add_version_for_thread(thread, has_stacked_rows);
}

}  // namespace lockstep::lower
