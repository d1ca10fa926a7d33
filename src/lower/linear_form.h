// Sums of multiples of unknown integers, and a small prover for inequalities between them. All arithmetic
// here is exact: nothing wraps.
#pragma once

#include <lockstep/types.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace lockstep::lower {

using Wide = __int128;

/// Both ends are included.
struct Range {
  Wide low = 0;
  Wide high = 0;

  static Range of(Type integer);
  bool contains(const Range& other) const { return low <= other.low && other.high <= high; }
};

using UnknownId = u32;

struct LinearForm {
  struct Term {
    UnknownId unknown = 0;
    i32 factor = 0;
    friend auto operator<=>(const Term&, const Term&) = default;
  };
  static constexpr u32 most_terms = 5;

  static LinearForm of(UnknownId unknown) { return {0, 1, {{{unknown, 1}}}}; }
  std::span<const Term> terms() const { return {slots.data(), size}; }
  bool is_constant() const { return size == 0; }
  LinearForm plus(Wide number) const { return {constant + number, size, slots}; }
  /// This plus `factor` times `other`. Nothing if that has too many terms, or a number that is too large.
  std::optional<LinearForm> plus(Wide factor, const LinearForm& other) const;
  friend auto operator<=>(const LinearForm&, const LinearForm&) = default;

  Wide constant = 0;
  u32 size = 0;
  std::array<Term, most_terms> slots{};  ///< In the order of their unknowns.
};

/// What is known at one point of a program: a range for each unknown, and forms that are at least 0.
class Inequalities {
 public:
  UnknownId add_unknown(Range range);
  Range range_of(UnknownId unknown) const { return ranges_[unknown]; }
  Range range_of(const LinearForm& form) const;

  /// These ignore what cannot hold, which happens only in code that never runs.
  void narrow(UnknownId unknown, Range range);
  void assume(const LinearForm& nonnegative);
  /// Like `assume`, but it narrows no range, and lasts only until `drop_passing_facts`.
  void assume_in_passing(const LinearForm& nonnegative) { remember(nonnegative, true); }
  void drop_passing_facts() { first_passing_fact_ = facts_ever_; }

  /// Whether the form is surely at least 0. It gives up after a fixed number of steps.
  bool proves(const LinearForm& form) const;

  /// Closing a scope forgets what was learned in it.
  void open_scope() { scopes_.emplace_back(old_ranges_.size(), facts_.size()); }
  void close_scope();

 private:
  struct Fact {
    LinearForm nonnegative;
    std::optional<u64> passing_number;
  };

  void remember(const LinearForm& nonnegative, bool is_passing);
  bool proves(const LinearForm& form, u32 facts, u32& steps_left) const;

  std::vector<Range> ranges_;
  std::vector<std::pair<UnknownId, Range>> old_ranges_;
  std::vector<Fact> facts_;
  std::vector<std::vector<u32>> facts_of_unknown_;
  std::vector<std::pair<std::size_t, std::size_t>> scopes_;
  u64 facts_ever_ = 0;
  u64 first_passing_fact_ = 0;
};

}  // namespace lockstep::lower
