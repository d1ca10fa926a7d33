// The subset construction: a deterministic automaton whose states are sets of a position automaton's. States
// are made on demand, so its users decide how far it may grow.
#pragma once

#include <unordered_map>

#include "library/match/automaton.h"

namespace lockstep::match {

/// Bytes that no state and no assertion of an automaton tells apart share a class.
struct ByteClasses {
  explicit ByteClasses(const Automaton& automaton);

  u32 size() const { return static_cast<u32>(examples.size()); }

  std::array<u8, 256> of_byte{};
  std::vector<u8> examples = {0};  ///< A byte of each class.
  std::vector<double> frequencies;
};

bool has_conditions(const Automaton& automaton);

/// The contexts between a side and this byte. A `\r` has two, since it may or may not start a CRLF.
Condition contexts_before(Side before, u8 byte);

class Subsets {
 public:
  /// With `restarts`, a match may start at every byte. The automaton and the classes must outlast this.
  Subsets(const Automaton& automaton, const ByteClasses& classes, bool restarts);

  u32 size() const { return static_cast<u32>(sides_.size()); }
  u32 words() const { return words_; }

  /// The number of the subset with these words of states, after a byte of this side.
  u32 find(std::span<const u64> states, Side before);
  std::span<const u64> states(u32 subset) const { return {&states_[std::size_t{subset} * words_], words_}; }
  Side side(u32 subset) const { return sides_[subset]; }

  /// The contexts in which one of the live states from `first` up to `end` accepts.
  Condition accepted(u32 subset, u32 first = 0, u32 end = ~u32{0}) const;

  /// Calls `visit` with each class and the words of states that follow on it.
  void for_each_step(u32 subset, const std::function<void(u32, std::span<const u64>)>& visit);

 private:
  void collect_follows(u32 subset, Condition contexts, std::span<u64> reached) const;

  const Automaton& automaton_;
  const ByteClasses& classes_;
  bool restarts_;
  bool has_conditions_;
  u32 words_;
  std::vector<u64> rows_;      ///< For each class, the states that it enters.
  std::vector<u64> advances_;  ///< The states whose only edge leads to the next, without a condition.
  std::vector<u64> states_;
  std::vector<Side> sides_;
  std::unordered_multimap<u64, u32> by_hash_;
};

}  // namespace lockstep::match
