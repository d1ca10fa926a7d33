#include "support/utf8.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "support/text.h"

namespace lockstep {
namespace {

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_bytes(std::string_view text) {
  const Utf8Character first = first_character(text);
  return first.bytes == 1 && first.code >= 0x80 ? 0 : first.bytes;
}

}  // namespace

Utf8Character first_character(std::string_view text) {
  constexpr Utf8Character stray{0xFFFD, 1};
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return {first, 1};
  const auto length = static_cast<unsigned>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return stray;
  char32_t code = first & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation_byte(byte)) return stray;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least_by_length = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  const bool is_valid = code >= least_by_length[length] && code <= 0x10FFFF && !is_surrogate;
  return is_valid ? Utf8Character{code, length} : stray;
}

void append_utf8(std::string& text, char32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned marker = tail == 0 ? 0 : 0xFF80U >> tail;
  text += static_cast<char>(marker | code >> (6 * tail));
  for (int part = tail - 1; part >= 0; --part) text += static_cast<char>(0x80 | (code >> (6 * part) & 0x3F));
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = character_bytes(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string as_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = character_bytes(text);
    if (length == 0) result += fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace lockstep
