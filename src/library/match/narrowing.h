// Turns UTF-8 into a text with one byte for each character.
//
// Spelled out in UTF-8, `.` takes ten states of an automaton, and `\pL` a thousand. So for rules the device
// reads a narrowed text, in which each takes one. Many characters beyond ASCII share a byte, which lets more
// pass than should, and the host then decides on the real text.
#pragma once

#include "library/match/characters.h"
#include "support/utf8.h"

namespace lockstep::match {

/// The bytes that the members are narrowed to.
ByteSet narrowed(const CharacterSet& set);

/// Writes the narrowed text, which is never longer, and gives its length.
std::size_t narrow(std::string_view text, char* to);

/// Turns ascending offsets in the narrowed text into offsets in `text`.
class Widener {
 public:
  explicit Widener(std::string_view text) : text_(text) {}

  std::size_t widen(std::size_t narrow_offset);

 private:
  std::string_view text_;
  std::size_t characters_ = 0;
  std::size_t bytes_ = 0;  ///< Of those characters.
};

}  // namespace lockstep::match
