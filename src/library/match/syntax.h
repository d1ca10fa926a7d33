// A pattern as a tree.
#pragma once

#include <lockstep/match.h>

#include <bitset>

namespace lockstep::match {

using ByteSet = std::bitset<256>;

/// What lies on one side of a position in a file.
enum class Side : u8 { FileEdge, Newline, Word, Other };
Side side_of(u8 byte);

/// The positions at which an assertion holds: a bit for each pair of sides.
using Condition = u16;
inline constexpr Condition always = 0xFFFF;
constexpr Condition context_of(Side before, Side after) {
  return static_cast<Condition>(1U << (4 * static_cast<u32>(before) + static_cast<u32>(after)));
}

inline constexpr u32 unbounded = ~u32{0};

struct Node {
  enum class Kind : u8 { Bytes, Assertion, Sequence, Choice, Repeat };

  Kind kind = Kind::Sequence;
  ByteSet bytes;
  Condition condition = always;
  u32 least = 0;
  u32 most = 0;
  std::vector<Node> children;
  u32 offset = 0;  ///< In the pattern's text.
};

/// Throws `Error` for a pattern that is malformed, unsupported, too long or too deep, or that matches the
/// empty string.
Node parse_pattern(const Pattern& pattern);

/// Throws an `Error` that points at this byte of the pattern.
[[noreturn]] void refuse(const Pattern& pattern, std::size_t offset, const ErrorCode& code,
                         std::string message, std::string fix);

}  // namespace lockstep::match
