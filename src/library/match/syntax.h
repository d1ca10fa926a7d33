// A pattern as a tree over bytes.
#pragma once

#include <lockstep/match.h>

#include <bitset>

namespace lockstep::match {

using ByteSet = std::bitset<256>;

/// What lies on one side of a position in a file. `Crlf` occurs only after one.
enum class Side : u8 { FileEdge, Newline, Word, Other, Crlf };
Side side_of(u8 byte);

/// The positions at which an assertion holds: a bit for each pair of sides.
using Condition = u32;
inline constexpr u32 sides_after = 5;
inline constexpr Condition always = (1U << (4 * sides_after)) - 1;
constexpr Condition context_of(Side before, Side after) {
  return 1U << (sides_after * static_cast<u32>(before) + static_cast<u32>(after));
}
/// Whether the condition holds before a CRLF and not before another `\r`, or the other way round.
bool tells_crlf_apart(Condition condition);
/// The context of a position in a file's text, which may be its start or its end.
Condition context_at(std::string_view text, std::size_t position);

inline constexpr u32 unbounded = ~u32{0};

/// At the start of an expression, it makes every character a byte, with cases for ASCII letters alone.
inline constexpr std::string_view bytes_flag = "(?-u)";

/// `Go` is the dialect of rules, and `Own` that of all other patterns.
enum class Dialect : u8 { Own, Go };

struct Node {
  enum class Kind : u8 { Bytes, Assertion, Sequence, Choice, Repeat };

  Kind kind = Kind::Sequence;
  bool is_lazy = false;
  ByteSet bytes;
  Condition condition = always;
  u32 least = 0;
  u32 most = 0;
  std::vector<Node> children;
  u32 offset = 0;  ///< In the pattern's text.
  u32 set = 0;     ///< In an `Expression`, the characters of a `Bytes` node.
  u32 group = 0;   ///< In an `Expression`, a capture group is a single repetition with its number here.
};

/// Adds a part to a sequence. A part that is a sequence itself gives its children.
void append(Node& sequence, Node part);

/// The spans of such a pattern are leftmost-first, and those of any other are leftmost-longest.
bool has_lazy_repeat(const Node& node);

/// Throws `Error` for a pattern that is malformed, unsupported, too long or too deep, or that matches the
/// empty string.
Node parse_pattern(const Pattern& pattern);

/// Throws an `Error` that points at this byte of the pattern.
[[noreturn]] void refuse(const Pattern& pattern, std::size_t offset, const ErrorCode& code,
                         std::string message, std::string fix);

}  // namespace lockstep::match
