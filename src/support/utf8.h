// Users' text, for formats that hold nothing but UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace lockstep {

bool is_utf8(std::string_view text);

/// `text` with the bytes that are not UTF-8 written as `\xHH`, which keeps two Latin-1 names apart.
std::string as_utf8(std::string_view text);

}  // namespace lockstep
