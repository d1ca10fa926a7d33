#include "lower/sure_stores.h"

#include <algorithm>
#include <utility>

#include "lower/comparisons.h"
#include "lower/counted_loops.h"
#include "lower/failures.h"

namespace lockstep::lower {
namespace {

// These keep the analysis linear in the program's length.
constexpr std::size_t most_stores = 64;
constexpr std::size_t most_loads = 64;
constexpr u32 deepest_comparison = 8;

using Kind = DigitConstraint::Kind;
using Constraints = std::vector<DigitConstraint>;

struct Store {
  SymbolId buffer;
  DigitForm index;
  Constraints constraints{};
};

/// What an invocation will store from some row on.
struct Future {
  std::vector<Store> stores{};
  bool fails = false;  ///< The buffers are then unspecified, which is as good as any store.
};

void add_missing(Constraints& to, const Constraints& more) {
  for (const DigitConstraint& constraint : more) {
    if (std::ranges::count(to, constraint) == 0) to.push_back(constraint);
  }
}

void keep_under(const std::optional<Constraints>& outer, const Store& store, Future& future) {
  if (!outer || future.stores.size() == most_stores) return;
  Store kept{store.buffer, store.index, *outer};
  add_missing(kept.constraints, store.constraints);
  if (kept.constraints.size() <= SureStores::most_constraints) future.stores.push_back(std::move(kept));
}

class StoreFinder {
 public:
  explicit StoreFinder(const Ssa& program)
      : program_(program),
        rows_(program.rows),
        structure_(rows_),
        forms_(program, structure_),
        is_failure_(find_failures(program, structure_)),
        exits_(rows_.size(), [&](RowId id) { return rows_.ops[id] == Op::Return && !fails_at(id); }),
        has_early_break_(rows_.size()),
        jumps_(rows_.size(), [&](RowId id) { return is_early_jump(id); }) {
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (rows_.ops[id] == Op::Break && is_early_jump(id))
        has_early_break_[structure_.loop_around(id)] = true;
    }
  }

  StoresOfLaunch run() {
    choose_buffers();
    StoresOfLaunch result;
    for (const Store& store : future_of_launch().stores) add_to_group(store, result.stores);
    if (!result.stores.empty()) result.values = forms_.values();
    return result;
  }

 private:
  bool fails_at(RowId return_row) const {
    const RowId parent = structure_.parent(return_row);
    return (return_row > 0 && rows_.ops[return_row - 1] == Op::Trap) ||
           (parent != no_row && is_failure_[parent]);
  }

  bool is_early_jump(RowId id) const {
    if (rows_.ops[id] != Op::Break) return rows_.ops[id] == Op::Continue;
    const RowId counter = counter_of(rows_, structure_.loop_around(id));
    return counter == no_row || structure_.parent(id) != counter + 2;
  }

  void choose_buffers() {
    for (const Symbol& symbol : program_.symbols)
      is_candidate_.push_back(symbol.is_buffer() && symbol.is_zeroed());
    std::vector<RowId> stores;
    std::size_t loads = 0;
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      if (!is_access(row.op) || !is_candidate_[row.symbol()]) continue;
      if (row.op == Op::Store) {
        if (stores.size() < most_stores) stores.push_back(id);
        continue;
      }
      is_candidate_[row.symbol()] =
          row.op == Op::Load && ++loads <= most_loads &&
          std::ranges::any_of(stores, [&](RowId store) { return feeds(store, id); });
    }
  }

  /// Whether an invocation that makes the load has stored to that element before. The store may stand in
  /// loops and branches of its own, if the load stands in their twins.
  bool feeds(RowId store, RowId load) {
    if (rows_.immediates[store] != rows_.immediates[load] ||
        !are_equal(rows_.operands[0][store], rows_.operands[0][load], 0))
      return false;
    for (RowId range = structure_.parent(store); range != no_row; range = structure_.parent(range)) {
      if (structure_.end_of(range) > load) return is_in_else(range, store) == is_in_else(range, load);
      if (jumps_.any(range, structure_.end_of(range))) return false;
      RowId twin = structure_.parent(load);
      while (twin != no_row &&
             !(are_twins(range, twin) && is_in_else(range, store) == is_in_else(twin, load)))
        twin = structure_.parent(twin);
      if (twin == no_row) return false;
    }
    return true;
  }

  bool is_in_else(RowId range, RowId id) const { return structure_.else_of(range) < id; }

  bool are_twins(RowId a, RowId b) {
    if (rows_.ops[a] != rows_.ops[b]) return false;
    if (rows_.ops[a] == Op::If) return are_equal(rows_.operands[0][a], rows_.operands[0][b], 0);
    const RowId first = counter_of(rows_, a);
    const RowId second = counter_of(rows_, b);
    return first != no_row && second != no_row && are_equal(first + 1, second + 1, 0);
  }

  bool are_equal(RowId a, RowId b, u32 depth) {
    if (a == b) return true;
    const Row left = rows_[a];
    const Row right = rows_[b];
    if (left.type != right.type || depth > deepest_comparison) return false;
    // A quotient's digit stands for several kinds of division, which agree only on small numbers.
    const std::optional<DigitForm> form = size_of(left.type) == 4 ? forms_.of(a) : std::nullopt;
    if (form && form == forms_.of(b) &&
        std::ranges::max(std::span(form->factors).subspan(digit::first_quotient)) == 0)
      return true;
    if (left.op != right.op || left.immediate != right.immediate || !info(left.op).is_pure) return false;
    for (std::size_t i = 0; i < left.operand_count(); ++i) {
      if (!are_equal(left.operands[i], right.operands[i], depth + 1)) return false;
    }
    return true;
  }

  Future future_of_launch() {
    struct Open {
      Future after;
      Future second_arm;
    };
    std::vector<Open> open;
    Future future;
    for (RowId id = rows_.size(); id-- > 0;) {
      const Row row = rows_[id];
      if (row.op == Op::End && is_failure_[structure_.parent(id)]) {
        id = structure_.parent(id);
      } else if (row.op == Op::End) {
        open.push_back({future, future});
        if (rows_.ops[structure_.parent(id)] == Op::Loop) future = {};
      } else if (row.op == Op::Else) {
        open.back().second_arm = std::exchange(future, open.back().after);
      } else if (opens_range(row.op)) {
        future = row.op == Op::If ? before_branch(id, future, open.back().second_arm)
                                  : before_loop(id, future, open.back().after);
        open.pop_back();
      } else if (is_jump(row.op)) {
        future = {.fails = row.op == Op::Trap};
      } else if (row.op == Op::Store && is_candidate_[row.symbol()]) {
        note_store(row, future);
      }
    }
    return future;
  }

  void note_store(const Row& row, Future& future) {
    const std::optional<DigitForm> index = forms_.of(row.operands[0]);
    if (!index) return;
    std::erase_if(future.stores,
                  [&](const Store& later) { return later.buffer == row.symbol() && later.index == *index; });
    keep_under(Constraints(), {row.symbol(), *index}, future);
  }

  Future before_branch(RowId id, const Future& first, const Future& second) {
    if (first.fails || second.fails) return first.fails ? second : first;
    const auto twin_in = [](const Future& other, const Store& store) {
      return std::ranges::find_if(other.stores, [&](const Store& candidate) {
        return candidate.buffer == store.buffer && candidate.index == store.index;
      });
    };
    Future both;
    const RowId condition = rows_.operands[0][id];
    for (const Store& store : first.stores) {
      const auto twin = twin_in(second, store);
      keep_under(twin != second.stores.end() ? twin->constraints : constraints_for(condition, true), store,
                 both);
    }
    for (const Store& store : second.stores) {
      if (twin_in(first, store) == first.stores.end())
        keep_under(constraints_for(condition, false), store, both);
    }
    return both;
  }

  // The test at the head has left the constraint on the counter with the body's stores.
  Future before_loop(RowId loop, const Future& body, const Future& after) {
    if (exits_.any(loop, structure_.end_of(loop))) return {};
    Future future = after;
    if (counter_of(rows_, loop) == no_row || has_early_break_[loop]) return future;
    for (const Store& store : body.stores) keep_under(Constraints(), store, future);
    return future;
  }

  /// Nothing if the outcome takes more than limits on digits.
  std::optional<Constraints> constraints_for(RowId condition, bool outcome) {
    const Implied parts = implied_outcomes(program_, condition, outcome);
    if (!parts.are_sufficient) return std::nullopt;
    Constraints all;
    for (const auto [id, is_true] : parts.all) {
      if (!is_integer_comparison(program_, id) || size_of(rows_.types[rows_.operands[0][id]]) != 4)
        return std::nullopt;
      const std::optional<DigitConstraint> one = constraint_for(rows_[id], is_true);
      if (!one) return std::nullopt;
      all.push_back(*one);
    }
    return all;
  }

  std::optional<DigitConstraint> constraint_for(const Row& comparison, bool outcome) {
    const auto below = [](const std::optional<DigitForm>& form, const std::optional<DigitForm>& limit,
                          Type type) {
      if (!form || !limit || limit->has_digits()) return std::optional<DigitConstraint>();
      return std::optional(
          DigitConstraint{*form, limit->base, is_signed(type) ? Kind::BelowSigned : Kind::Below});
    };
    const auto [a, b, unused] = comparison.operands;
    if (comparison.op == Op::Eq || comparison.op == Op::Ne) {
      if ((comparison.op == Op::Eq) != outcome || program_.constant(b) != 0) return std::nullopt;
      return below(forms_.of(a), forms_.constant(1), Type::U32);
    }
    const Type type = rows_.types[a];
    const auto [smaller, larger, is_strict] = as_order(comparison, outcome);
    if (!is_strict && program_.constant(smaller) == 0)
      return below(forms_.of(larger), forms_.constant(1U << 31), Type::U32);
    if (!is_strict)
      return below(forms_.of(smaller), forms_.combine(Op::Add, type, forms_.of(larger), forms_.constant(1)),
                   type);
    const std::optional<SteppedCount> steps = as_stepped_count(program_, larger);
    if (!steps || program_.constant(steps->stride).value_or(0) == 0)
      return below(forms_.of(smaller), forms_.of(larger), type);
    // The host takes factors as natural numbers, so one that has wrapped could hide a large iteration.
    const std::optional<DigitForm> iteration = forms_.of(smaller);
    if (!iteration || iteration->base != 0 || std::ranges::max(iteration->factors) > 1) return std::nullopt;
    const auto offset = forms_.combine(Op::Mul, type, iteration, forms_.of(steps->stride));
    const std::optional<DigitForm> low = forms_.of(steps->low);
    for (u32 i = 0; low && i < digit::count; ++i) {
      if (low->factors[i] != 0 && iteration->factors[i] != 0) return std::nullopt;
    }
    return below(forms_.combine(Op::Add, type, low, offset), forms_.of(steps->high),
                 rows_.types[steps->high]);
  }

  /// A dividend has only the digits of earlier divisions, which bounds the recursion.
  void define_digits(const DigitForm& form, Constraints& constraints) const {
    for (u32 i = 0; i < forms_.divisions().size(); ++i) {
      const auto quotient = static_cast<u8>(digit::first_quotient + 2 * i);
      if (form.factors[quotient] == 0 && form.factors[quotient + 1] == 0) continue;
      const DigitForms::Division& division = forms_.divisions()[i];
      define_digits(division.dividend, constraints);
      add_missing(constraints,
                  {{division.dividend, division.divisor,
                    division.needs_power_of_two ? Kind::DividesByPowerOfTwo : Kind::Divides, quotient}});
    }
  }

  void add_to_group(const Store& store, std::vector<SureStores>& groups) const {
    Constraints constraints;
    for (const DigitConstraint& constraint : store.constraints) {
      define_digits(constraint.form, constraints);
      constraints.push_back(constraint);
    }
    define_digits(store.index, constraints);
    if (constraints.size() > SureStores::most_constraints || store.buffer > 0xFF) return;
    SureStores own{
        static_cast<u8>(store.buffer), static_cast<u8>(constraints.size()), 0, {store.index.factors}};
    std::ranges::copy(constraints, own.constraints.begin());
    auto group = std::ranges::find_if(groups, [&](const SureStores& other) {
      return other.parameter == own.parameter && other.index == own.index &&
             other.constraints == own.constraints && other.constraint_count == own.constraint_count;
    });
    if (group == groups.end()) group = groups.insert(group, own);
    if (group->base_count < SureStores::most_bases) group->bases[group->base_count++] = store.index.base;
  }

  const Ssa& program_;
  const Rows& rows_;
  Structure structure_;
  DigitForms forms_;
  std::vector<bool> is_failure_;
  RowCounter exits_;
  std::vector<bool> has_early_break_;
  RowCounter jumps_;
  std::vector<bool> is_candidate_;
};

}  // namespace

StoresOfLaunch find_sure_stores(const Ssa& program) { return StoreFinder(program).run(); }

}  // namespace lockstep::lower
