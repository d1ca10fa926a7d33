#include "cli/path_list.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/codes.h"
#include "library/match/text_lines.h"
#include "support/byte_order_mark.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

// It may be a socket, which /dev/stdin cannot open.
std::string read_standard_input() {
  std::string text;
  std::array<char, 1 << 16> piece;
  while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), stdin))
    text.append(piece.data(), count);
  if (std::ferror(stdin) == 0) return text;
  throw Error(codes::unreadable_input, fmt::format("cannot read standard input: {}", std::strerror(errno)),
              "give the list as a file.");
}

}  // namespace

std::vector<std::string> read_path_list(const std::string& list) {
  const std::string text =
      without_byte_order_mark(list == "-" ? read_standard_input() : read_file(list), list);
  // Split at NUL, such a list would give paths like `/`.
  if (match::has_wide_line_ends(text)) {
    throw Error(codes::bad_option_value,
                fmt::format("{} is in UTF-16 without a byte order mark", in_quotes(list)),
                "save it as UTF-8.");
  }
  std::vector<std::string> paths;
  const auto add = [&](std::string_view path, u32 /*line*/ = 0) {
    if (!path.empty()) paths.emplace_back(path == "-" ? "./-" : path);
    return true;
  };
  if (text.find('\0') == std::string::npos) {
    match::for_each_line(text, add);
  } else {
    for (std::size_t at = 0; at < text.size(); at += std::strlen(&text[at]) + 1) add(&text[at]);
  }
  return paths;
}

}  // namespace lockstep::cli
