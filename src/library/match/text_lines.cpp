#include "library/match/text_lines.h"

#include <algorithm>

#include "support/byte_order_mark.h"

namespace lockstep::match {

using namespace std::string_view_literals;

bool has_wide_line_ends(std::string_view text) {
  return text.find("\0\n\0"sv) != std::string_view::npos ||
         (text.starts_with('\0') && text.ends_with("\0\n"sv));
}

void for_each_line(std::string_view text, const std::function<bool(std::string_view, u32)>& visit) {
  for (u32 number = 1; !text.empty(); ++number) {
    if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (line.find_first_not_of(" \t") != std::string_view::npos && !visit(line, number)) return;
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
}

}  // namespace lockstep::match
