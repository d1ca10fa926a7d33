// Lists with one item a line, as editors and shells save them.
#pragma once

#include <lockstep/types.h>

#include <functional>
#include <string>

namespace lockstep::match {

/// Whether text without a byte order mark has the line ends of UTF-16.
bool has_wide_line_ends(std::string_view text);

/// Visits the lines that are not blank, with their numbers, until `visit` gives false. LF, CRLF and CR end a
/// line. UTF-8's byte order mark is dropped from the start of each, where joining files leaves it.
void for_each_line(std::string_view text, const std::function<bool(std::string_view, u32)>& visit);

}  // namespace lockstep::match
