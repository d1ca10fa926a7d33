// A regular expression's position automaton, after Glushkov: one state for each byte or class of the
// expression, entered by reading that byte. Assertions become conditions on the edges.
#pragma once

#include "library/match/syntax.h"

namespace lockstep::match {

struct Edge {
  u32 state;
  Condition condition;
  friend auto operator<=>(const Edge&, const Edge&) = default;
};

/// The shape of the expression with its repetitions written out, which tells what every match must pass.
struct Outline {
  enum class Kind : u8 { State, Sequence, Choice, Optional };

  Kind kind = Kind::Optional;
  u32 first_state = 0;  ///< Its states are numbered from here, in the order of the text.
  u32 longest = 0;      ///< The most bytes that it matches, or `unbounded`.
  std::vector<Outline> children;
};

struct Automaton {
  std::vector<ByteSet> bytes;              ///< What enters each state.
  std::vector<std::vector<Edge>> follows;  ///< Sorted, with one edge for each target.
  std::vector<Edge> starts;
  std::vector<Edge> accepts;
  std::vector<bool> is_accepting;
  Outline outline;

  u32 size() const { return static_cast<u32>(bytes.size()); }
};

/// Throws `Error` if it would be too large.
Automaton build_automaton(const Pattern& pattern, const Node& root);

constexpr u32 add_lengths(u32 a, u32 b) { return a == unbounded || b == unbounded ? unbounded : a + b; }

}  // namespace lockstep::match
