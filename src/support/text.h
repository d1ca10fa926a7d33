// Users' text, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace lockstep {

/// `text` with control characters written as `\xHH`, so that it cannot drive a terminal.
std::string printable(std::string_view text);

/// `text` in backquotes, cut short if it is long: how messages name what a user wrote.
std::string in_quotes(std::string_view text);

/// Whether this byte continues a UTF-8 character.
constexpr bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace lockstep
