#include "lower/interior_guesses.h"

#include <algorithm>

#include "lower/bounds.h"
#include "lower/comparisons.h"
#include "lower/regions.h"

namespace lockstep::lower {
namespace {

/// A bound on `gid` below this picks out a few invocations, and is no border.
constexpr Wide smallest_border = 32;
/// A test that allows for a larger value of something unknown would always fail.
constexpr Wide largest_plausible_limit = Wide{1} << 16;
/// With these limits, too, the test cannot overflow.
constexpr Wide largest_tested_factor = Wide{1} << 20;
constexpr Wide largest_tested_constant = Wide{1} << 60;

class Guesser : public RangeAnalysis {
 public:
  Guesser(const Ssa& code, const Shapes& shapes, const std::map<SymbolId, RowId>* lengths, RowId start)
      : RangeAnalysis(code),
        rows_(code.rows),
        guesses_(rows_.size()),
        is_early_(rows_.size()),
        shapes_(shapes),
        lengths_(lengths) {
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

  InteriorGuesses guess() {
    std::vector<RowFinding> findings = run();
    return {std::move(test_), std::move(findings), std::move(covered_accesses_)};
  }

 private:
  struct Guess {
    std::optional<bool> outcome;
    bool is_for_check = false;
    bool is_of_interest = false;   // A guess or an index depends on the row.
    bool goes_either_way = false;  // It may have whichever outcome suits the interior.
  };

  // The likely arm is the one that does not end the invocation or the iteration, or else the one with more
  // work in memory.
  void guess_branch(RowId id, const RowCounter& accesses) {
    const RowId end = structure.end_of(id);
    const RowId middle = std::min(structure.else_of(id), end);
    const Op last = rows_.ops[middle - 1];
    if (last == Op::Break) return;
    if (!is_jump(last) && accesses.count(id, middle) == accesses.count(middle, end) && lengths_ != nullptr)
      return guess_either_way(rows_.operands[0][id], 0);
    const bool is_taken = !is_jump(last) && accesses.count(id, middle) >= accesses.count(middle, end);
    const RowId condition = rows_.operands[0][id];
    for (const auto [part, is_true] : implied_outcomes(program, condition, is_taken).all)
      guesses_[part] = {is_true, rows_.ops[condition] == Op::Unlikely, true};
  }

  void guess_either_way(RowId condition, u32 depth) {
    constexpr u32 deepest_condition = 6;
    const Row row = rows_[condition];
    if (row.op != Op::And && row.op != Op::Or && row.op != Op::Not) {
      if (!guesses_[condition].outcome) guesses_[condition] = {false, false, true, true};
      return;
    }
    for (std::size_t i = 0; depth < deepest_condition && i < row.operand_count(); ++i)
      guess_either_way(row.operands[i], depth + 1);
  }

  void pass_on_interest(RowId id) {
    const Row row = rows_[id];
    if (row.op == Op::Select && guesses_[id].is_of_interest && lengths_ != nullptr)
      guess_either_way(row.operands[0], 0);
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
  bool may_go_either_way(RowId comparison) const override { return guesses_[comparison].goes_either_way; }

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
      if (size_of(rows_.types[row]) == 8) test_.wide_values.insert(row);
    }
    return true;
  }

  // The ends of all such accesses are tested together, in place of one test at each.
  void visit_access(RowId id) override {
    const Row row = rows_[id];
    const u8 marks = rows_.marks[id];
    const bool is_covered =
        (marks & mark::in_bounds) != 0 && (row.op == Op::Store || (marks & mark::unmasked) != 0);
    if (lengths_ == nullptr || (row.op != Op::Load && row.op != Op::Store) || is_covered) return;
    const auto length = lengths_->find(row.symbol());
    if (length == lengths_->end()) return;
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
    covered_accesses_.push_back(id);
  }

  void require(const Sum& sum, Wide constant) {
    Wide& least = test_.nonnegative.try_emplace(sum, constant).first->second;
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
    const bool could_go_either_way =
        guesses_[for_row].goes_either_way || op == Op::Min || op == Op::Max || op == Op::Eq || op == Op::Ne;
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
  const std::map<SymbolId, RowId>* lengths_;  // Null for a thread.
  InteriorTest test_;
  std::vector<RowId> covered_accesses_;
};

}  // namespace

InteriorGuesses guess_for_thread(const Ssa& code, const Shapes& shapes, RowId start) {
  return Guesser(code, shapes, nullptr, start).guess();
}

InteriorGuesses guess_for_vector(const Ssa& code, const Shapes& shapes,
                                 const std::map<SymbolId, RowId>& lengths) {
  return Guesser(code, shapes, &lengths, 0).guess();
}

}  // namespace lockstep::lower
