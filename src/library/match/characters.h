// Sets of characters, their other cases, and the bytes that spell them.
#pragma once

#include "library/match/syntax.h"

namespace lockstep::match {

inline constexpr u32 last_code_point = 0x10FFFF;

enum class Encoding : u8 {
  Bytes,   ///< A character is a byte, and only ASCII letters have cases.
  Latin1,  ///< A character is a byte, and letters like 0xE9 have cases too.
  Utf8,
};

class CharacterSet {
 public:
  struct Range {
    u32 low;
    u32 high;
    friend bool operator==(const Range&, const Range&) = default;
  };

  CharacterSet() = default;
  CharacterSet(u32 low, u32 high) : ranges_{{low, high}} {}

  void add(u32 low, u32 high);
  void add(const CharacterSet& other);

  std::span<const Range> ranges() const { return ranges_; }
  bool contains(u32 character) const;

  CharacterSet complement(Encoding encoding) const;
  /// Adds the characters that Unicode's simple case folding makes equal to a member.
  CharacterSet in_all_cases(Encoding encoding) const;

  /// Matches the bytes of any one member.
  Node spelled(Encoding encoding) const;

 private:
  std::vector<Range> ranges_;  ///< They ascend and do not touch.
};

}  // namespace lockstep::match
