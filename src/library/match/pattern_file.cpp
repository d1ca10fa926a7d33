// Files with one pattern a line.
#include <fmt/core.h>

#include "library/match/codes.h"
#include "library/match/syntax.h"
#include "library/match/tables.h"
#include "library/match/text_lines.h"
#include "support/byte_order_mark.h"
#include "support/files.h"
#include "support/text.h"
#include "support/utf8.h"

namespace lockstep::match {
namespace {

// Nobody sees it there, and if it is not meant, the pattern misses its matches without a sign. The error does
// not quote the line, which may be a secret.
void refuse_trailing_space(const Pattern& pattern) {
  const std::string& text = pattern.text;
  if (!text.ends_with(' ') && !text.ends_with('\t')) return;
  const std::size_t last = text.size() - 1;
  const bool is_escaped = last != 0 && (last - 1 - text.find_last_not_of('\\', last - 1)) % 2 == 1;
  if (is_escaped && !pattern.is_literal) return;
  throw Error(codes::bad_pattern_file,
              "this line ends in white space, which may or may not be part of its pattern",
              pattern.is_literal
                  ? "remove it. If it is meant, give the string as a regular expression, like `\\Qtext \\E`."
                  : "remove it. If it is meant, write `[ ]` or `\\t`.",
              {pattern.file, pattern.line, static_cast<u32>(text.find_last_not_of(" \t") + 2)});
}

// Such a file was probably saved as Latin-1, and its patterns would miss the same words in UTF-8. A literal
// has no other way to give such bytes.
void refuse_stray_bytes(const Pattern& pattern) {
  if (pattern.is_literal || pattern.text.starts_with(bytes_flag) || is_utf8(pattern.text)) return;
  throw Error(codes::bad_pattern_file, "this line is not UTF-8",
              "save the file as UTF-8. To match single bytes, write them like `\\xF6`.",
              {pattern.file, pattern.line});
}

}  // namespace

std::vector<Pattern> read_patterns(const std::string& path, const Pattern& like) {
  const auto audience = std::make_shared<const Audience>(Audience::of_file(path));
  const std::string text = without_byte_order_mark(read_file(path, most_table_bytes), path);
  if (text.starts_with(saved_magic)) {
    throw Error(codes::bad_pattern_file, fmt::format("{} is a saved matcher", in_quotes(path)),
                "load it, as with `--load`.");
  }
  if (has_wide_line_ends(text)) {
    throw Error(codes::bad_pattern_file,
                fmt::format("{} is in UTF-16 without a byte order mark", in_quotes(path)),
                "save it as UTF-8.");
  }

  std::vector<Pattern> patterns;
  for_each_line(text, [&](std::string_view line, u32 number) {
    patterns.push_back({std::string(line), like.is_literal, like.ignores_case, path, number, audience});
    refuse_trailing_space(patterns.back());
    refuse_stray_bytes(patterns.back());
    return patterns.size() <= max_literals + max_regexes;  // One more is enough for the set to be refused.
  });
  if (patterns.empty()) {
    throw Error(codes::bad_pattern_file, fmt::format("{} holds no pattern", in_quotes(path)),
                "write one pattern a line.");
  }
  return patterns;
}

}  // namespace lockstep::match
