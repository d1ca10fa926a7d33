// Files with one pattern a line.
#include <fmt/core.h>

#include <algorithm>

#include "library/match/codes.h"
#include "library/match/tables.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::match {

std::vector<Pattern> read_patterns(const std::string& path, const Pattern& like) {
  const std::string contents = read_file(path, most_table_bytes);
  std::string_view rest = contents;
  if (rest.starts_with(saved_magic) || rest.starts_with("\xFF\xFE") || rest.starts_with("\xFE\xFF") ||
      rest.find(std::string_view("\0\n\0", 3)) != std::string_view::npos) {
    const bool is_saved = rest.starts_with(saved_magic);
    throw Error(codes::bad_pattern_file,
                fmt::format("{} is {}", in_quotes(path), is_saved ? "a saved matcher" : "in UTF-16"),
                is_saved ? "load it, as with `--load`." : "save it as UTF-8.");
  }

  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  std::vector<Pattern> patterns;
  // One past the limit is enough for the set to be refused.
  for (u32 line = 1; !rest.empty() && patterns.size() <= max_literals + max_regexes; ++line) {
    const std::string_view text = rest.substr(0, rest.find_first_of("\r\n"));
    if (text.find_first_not_of(" \t") != std::string_view::npos)
      patterns.push_back({std::string(text), like.is_literal, like.ignores_case, path, line});
    rest.remove_prefix(text.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
  }
  if (patterns.empty()) {
    throw Error(codes::bad_pattern_file, fmt::format("{} holds no pattern", in_quotes(path)),
                "write one pattern a line.");
  }
  return patterns;
}

}  // namespace lockstep::match
