// A rule's regular expression, as Go reads it: over the characters of UTF-8, and with capture groups.
#pragma once

#include "library/match/characters.h"

namespace lockstep::match {

struct Expression {
  /// Each `Bytes` node stands for one character. Its `bytes` are the narrowed forms of its set (narrowing.h).
  Node root;
  std::vector<CharacterSet> sets;
  u32 groups = 0;
};

/// Throws `Error` as `parse_pattern` does, except that the expression may match the empty string.
Expression parse_expression(const Pattern& pattern);

/// The tree for the device, without groups or laziness. On narrowed text it matches wherever the expression
/// does. Throws `Error` if it matches the empty string.
Node tree_for_device(const Pattern& pattern, Node root);

}  // namespace lockstep::match
