// Finds the leftmost-first matches of an `Expression` and their groups, on the host.
//
// The search backtracks, and remembers each fork that it has taken at each position. What failed from there
// once fails always, so all the matches of a text take time linear in its length.
#pragma once

#include "library/match/expression.h"

namespace lockstep::match {

class BacktrackingProgram {
 public:
  /// Throws `Error` if the expression is too large.
  BacktrackingProgram(const Pattern& pattern, const Expression& expression);

  u32 groups() const { return groups_; }

 private:
  friend class Backtracker;

  struct Instruction {
    enum class Kind : u8 { Accept, Character, Assertion, Fork, Save };

    Kind kind = Kind::Accept;
    u32 next = 0;
    u32 operand = 0;  ///< An index in `sets_`, a condition, the way that a fork tries second, or a slot.
  };

  struct Set {
    std::bitset<128> ascii;
    CharacterSet all;
  };

  u32 add(const Pattern& pattern, const Instruction& instruction);
  u32 emit(const Pattern& pattern, const Node& node, u32 next);
  u32 emit_repeat(const Pattern& pattern, const Node& node, u32 next);
  void find_first_bytes();

  std::vector<Instruction> instructions_;
  std::vector<Set> sets_;
  u32 entry_ = 0;
  u32 groups_;
  ByteSet first_bytes_;  ///< All of them if the expression matches the empty string.
};

/// A part of the text. `start` is after `end` for a group that took no part in the match.
struct Capture {
  u32 start = 1;
  u32 end = 0;

  u32 length() const { return start < end ? end - start : 0; }
};

/// The memory of one search at a time.
class Backtracker {
 public:
  /// Starts a search. The program and the text, which is shorter than 4 GiB, must outlast it.
  void begin(const BacktrackingProgram& program, std::string_view text);

  /// Finds the next match that starts from `from` on and before `to`. `from` is the start of a character, and
  /// no earlier than the end of the last match.
  bool find(u32 from, u32 to);
  /// Of the latest match. Group 0 is all of it.
  Capture group(u32 number) const {
    return {slots_[2 * std::size_t{number}], slots_[2 * std::size_t{number} + 1]};
  }
  /// Whether more text could have changed what the search has found so far.
  bool has_reached_end() const { return has_reached_end_; }

  /// A whole search, for any match.
  bool occurs(const BacktrackingProgram& program, std::string_view text);

 private:
  /// A way that is left to try, or with a `Save` instruction the value that its slot had before.
  struct Retry {
    u32 instruction;
    u32 position;
  };

  bool match_at(u32 start);
  bool follow(Retry from);
  bool is_first_visit(u32 fork, u32 position);
  void forget(u32 new_base);
  void require_room() const;

  const BacktrackingProgram* program_ = nullptr;
  std::string_view text_;
  std::vector<u32> slots_;
  std::vector<Retry> retries_;
  std::vector<std::vector<u64>> visits_;  ///< For each fork, a bit for each position from `base_` on.
  std::vector<u32> visited_forks_;
  u64 visit_words_ = 0;
  u32 base_ = 0;
  u32 furthest_ = 0;  ///< The greatest position of a visit.
  bool has_reached_end_ = false;
};

}  // namespace lockstep::match
