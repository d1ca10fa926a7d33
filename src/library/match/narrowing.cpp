#include "library/match/narrowing.h"

#include <cstring>

namespace lockstep::match {
namespace {

constexpr u32 ascii_characters = 0x80;

constexpr u8 narrowed_character(u32 character) {
  return character < ascii_characters ? character : ascii_characters + character % ascii_characters;
}

std::size_t ascii_prefix(std::string_view text) {
  std::array<u64, 4> words{};
  std::size_t length = 0;
  for (; length + sizeof words <= text.size(); length += sizeof words) {
    std::memcpy(words.data(), text.data() + length, sizeof words);
    if (((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080) != 0) break;
  }
  while (length < text.size() && static_cast<u8>(text[length]) < ascii_characters) ++length;
  return length;
}

}  // namespace

ByteSet narrowed(const CharacterSet& set) {
  ByteSet bytes;
  for (const auto& [low, high] : set.ranges()) {
    // Beyond ASCII the bytes repeat.
    const u32 last = std::min(high, std::max(low, ascii_characters) + ascii_characters);
    for (u32 character = low; character <= last; ++character) bytes.set(narrowed_character(character));
  }
  return bytes;
}

std::size_t narrow(std::string_view text, char* to) {
  std::size_t length = 0;
  while (!text.empty()) {
    const std::size_t plain = text.copy(to + length, ascii_prefix(text));
    length += plain;
    text.remove_prefix(plain);
    while (!text.empty() && static_cast<u8>(text.front()) >= ascii_characters) {
      const Utf8Character next = first_character(text);
      to[length++] = static_cast<char>(narrowed_character(next.code));
      text.remove_prefix(next.bytes);
    }
  }
  return length;
}

std::size_t Widener::widen(std::size_t narrow_offset) {
  while (characters_ < narrow_offset) {
    const std::size_t plain = ascii_prefix(text_.substr(bytes_, narrow_offset - characters_));
    characters_ += std::max<std::size_t>(plain, 1);
    bytes_ += plain != 0 ? plain : first_character(text_.substr(bytes_)).bytes;
  }
  return bytes_;
}

}  // namespace lockstep::match
