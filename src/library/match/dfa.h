// The deterministic automaton of several expressions, as kernels/dfa.lk reads it.
//
// A state is the offset of its row in `steps`. The row has the fields of `dfa_field`, and then the next state
// for each class of bytes. `pairs` has a second row for each state, with the fields of `pair_field` and the
// next such row for each two classes. A pair that passes or reaches an accepting state leads to row 0, which
// leads nowhere else.
#pragma once

#include "library/match/subsets.h"
#include "library/match/tables.h"

namespace lockstep::match {

inline constexpr u32 most_dfa_members = 32;

namespace dfa_field {
enum : u8 {
  Accepts,  ///< 0, or the offset in `accepts` of a count, and of so many members, each with a condition.
  Rest,     ///< 0, or four bytes that are rare, and are the only ones to lead away from the state.
  PairRow,  ///< 0 if there are no pairs.
  Count
};
}  // namespace dfa_field

namespace pair_field {
enum : u8 { Row, Count };
}  // namespace pair_field

/// Where the tables with an element for each byte begin in `maps`. The columns count a row's fields.
namespace byte_map {
enum : u16 { Column = 0, FirstOfPair = 256, End = 512 };
}  // namespace byte_map

struct DfaTables {
  std::vector<u32> steps, pairs, accepts, maps;
};

class Dfa {
 public:
  /// Empty if it would have too many states, or if a transition depends on a CRLF.
  static std::unique_ptr<Dfa> of(const Tables& tables, std::span<const u32> regexes);

  /// The automaton has each expression's states from a multiple of 64 on, which `first_states` gives.
  Dfa(Automaton automaton, std::vector<u32> first_states);

  /// The state for these words of live states, those of one expression after another. It is added with all
  /// that follow it if it is new, and empty if those are too many.
  std::optional<u32> state_of(std::span<const u64> live, Side before);
  std::span<const u64> live_states(u32 state) const { return subsets_.states(state / row_length() - 1); }
  /// The state at the start of a file.
  u32 fresh_state() const { return row_of(0); }

  u32 size() const { return subsets_.size(); }
  DfaTables tables() const;

 private:
  u32 row_length() const { return dfa_field::Count + classes_.size(); }
  u32 row_of(u32 subset) const { return (subset + 1) * row_length(); }
  u32 next(u32 subset, u32 column) const { return targets_[std::size_t{subset} * classes_.size() + column]; }
  u32 add_accepts(std::vector<u32>& accepts, u32 subset) const;
  u32 stops_of(u32 subset) const;
  void add_pairs(DfaTables& tables) const;

  Automaton automaton_;
  std::vector<u32> first_states_;  ///< With the end of the last expression.
  ByteClasses classes_;
  Subsets subsets_;
  std::vector<u32> targets_;  ///< For each subset and class, the next subset.
};

}  // namespace lockstep::match
