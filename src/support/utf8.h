// Users' text, for formats that hold nothing but UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace lockstep {

struct Utf8Character {
  char32_t code;
  unsigned bytes;
};

/// The character that `text`, which is not empty, starts with. A byte that starts none is U+FFFD.
Utf8Character first_character(std::string_view text);

void append_utf8(std::string& text, char32_t code);

bool is_utf8(std::string_view text);

/// `text` with the bytes that are not UTF-8 written as `\xHH`, which keeps two Latin-1 names apart.
std::string as_utf8(std::string_view text);

}  // namespace lockstep
