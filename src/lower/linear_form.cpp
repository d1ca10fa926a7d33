#include "lower/linear_form.h"

#include <algorithm>
#include <ranges>

namespace lockstep::lower {
namespace {

// With unknowns of 64 bits, no sum then overflows a `Wide`.
constexpr Wide largest_factor = Wide{1} << 30;
constexpr Wide largest_constant = Wide{1} << 96;

constexpr u32 most_facts_in_a_proof = 3;
constexpr u32 most_tried_facts_of_an_unknown = 12;
constexpr u32 most_steps_of_a_proof = 100;

Wide magnitude(Wide number) { return number < 0 ? -number : number; }

Wide quotient_rounded_down(Wide number, Wide positive) {
  return number / positive - (number % positive < 0 ? 1 : 0);
}

}  // namespace

Range Range::of(Type integer) {
  const Wide count = Wide{1} << bit_width(integer);
  return is_signed(integer) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

std::optional<LinearForm> LinearForm::plus(Wide factor, const LinearForm& other) const {
  if (magnitude(factor) > largest_factor) return std::nullopt;
  LinearForm sum{constant + factor * other.constant};
  if (magnitude(sum.constant) > largest_constant) return std::nullopt;
  for (u32 i = 0, k = 0; i < size || k < other.size;) {
    const bool takes_own = k == other.size || (i < size && slots[i].unknown <= other.slots[k].unknown);
    const UnknownId unknown = takes_own ? slots[i].unknown : other.slots[k].unknown;
    Wide total = takes_own ? slots[i++].factor : 0;
    if (k < other.size && other.slots[k].unknown == unknown) total += factor * other.slots[k++].factor;
    if (total == 0) continue;
    if (sum.size == most_terms || magnitude(total) > largest_factor) return std::nullopt;
    sum.slots[sum.size++] = {unknown, static_cast<i32>(total)};
  }
  return sum;
}

UnknownId Inequalities::add_unknown(Range range) {
  ranges_.push_back(range);
  facts_of_unknown_.emplace_back();
  return static_cast<UnknownId>(ranges_.size() - 1);
}

Range Inequalities::range_of(const LinearForm& form) const {
  Range sum{form.constant, form.constant};
  for (const auto [unknown, factor] : form.terms()) {
    const Range& range = ranges_[unknown];
    sum.low += factor * (factor > 0 ? range.low : range.high);
    sum.high += factor * (factor > 0 ? range.high : range.low);
  }
  return sum;
}

void Inequalities::narrow(UnknownId unknown, Range range) {
  Range& known = ranges_[unknown];
  if (range.contains(known) || range.low > known.high || range.high < known.low) return;
  old_ranges_.emplace_back(unknown, known);
  known = {std::max(known.low, range.low), std::min(known.high, range.high)};
}

void Inequalities::assume(const LinearForm& nonnegative) {
  const Range whole = range_of(nonnegative);
  if (whole.low >= 0 || whole.high < 0) return;
  // A term can fall from its greatest value by no more than the whole form can.
  for (const auto [unknown, factor] : nonnegative.terms()) {
    const Range known = ranges_[unknown];
    const Wide slack = quotient_rounded_down(whole.high, magnitude(factor));
    narrow(unknown, factor > 0 ? Range{known.high - slack, known.high} : Range{known.low, known.low + slack});
  }
  if (nonnegative.size > 1) remember(nonnegative, false);
}

void Inequalities::remember(const LinearForm& nonnegative, bool is_passing) {
  for (const LinearForm::Term& term : nonnegative.terms())
    facts_of_unknown_[term.unknown].push_back(static_cast<u32>(facts_.size()));
  facts_.push_back({nonnegative, is_passing ? std::optional(facts_ever_) : std::nullopt});
  ++facts_ever_;
}

void Inequalities::close_scope() {
  const auto [ranges, facts] = scopes_.back();
  scopes_.pop_back();
  for (; old_ranges_.size() > ranges; old_ranges_.pop_back())
    ranges_[old_ranges_.back().first] = old_ranges_.back().second;
  for (; facts_.size() > facts; facts_.pop_back()) {
    for (const LinearForm::Term& term : facts_.back().nonnegative.terms())
      facts_of_unknown_[term.unknown].pop_back();
  }
}

bool Inequalities::proves(const LinearForm& form) const {
  u32 steps_left = most_steps_of_a_proof;
  for (u32 facts = 1; facts <= most_facts_in_a_proof; ++facts) {
    if (proves(form, facts, steps_left)) return true;
  }
  return false;
}

// A form is at least 0 if it is still so after a fact has been taken away, which cancels one of its terms.
bool Inequalities::proves(const LinearForm& form, u32 facts, u32& steps_left) const {
  const Range range = range_of(form);
  if (range.low >= 0) return true;
  if (range.high < 0 || facts == 0) return false;
  for (const auto [unknown, factor] : form.terms()) {
    for (const u32 number : facts_of_unknown_[unknown] | std::views::reverse |
                                std::views::take(most_tried_facts_of_an_unknown)) {
      const Fact& fact = facts_[number];
      if (fact.passing_number.value_or(first_passing_fact_) < first_passing_fact_) continue;
      const i32 own =
          std::ranges::find(fact.nonnegative.terms(), unknown, &LinearForm::Term::unknown)->factor;
      if (factor / own <= 0 || factor % own != 0) continue;
      if (steps_left == 0) return false;
      --steps_left;
      const std::optional<LinearForm> rest = form.plus(-(factor / own), fact.nonnegative);
      if (rest && proves(*rest, facts - 1, steps_left)) return true;
    }
  }
  return false;
}

}  // namespace lockstep::lower
