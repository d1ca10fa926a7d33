#include "library/datalog/front/sources.h"

#include <algorithm>

namespace lockstep::datalog {

u32 Sources::add(std::string file, std::string text) {
  constexpr u64 most_bytes = u64{128} << 20;
  if (text.size() > most_bytes) {
    throw Error(codes::datalog_limit, "the program is longer than 128 MiB", "move its facts into fact files.",
                {.file = file});
  }
  std::vector<u32> line_starts = {0};
  for (u32 at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') line_starts.push_back(at + 1);
  }
  texts_.push_back({std::move(text), std::move(line_starts), {{0, std::move(file), 1}}});
  return static_cast<u32>(texts_.size() - 1);
}

u32 Sources::line_of(Place place) const {
  const std::vector<u32>& starts = texts_[place.text].line_starts;
  return static_cast<u32>(std::ranges::upper_bound(starts, place.offset) - starts.begin() - 1);
}

void Sources::renumber(Place marker, std::string file, u32 line) {
  texts_[marker.text].origins.push_back({line_of(marker) + 1, std::move(file), line});
}

SourceLocation Sources::locate(Place place) const {
  constexpr std::size_t longest_line = 2000;
  const Text& text = texts_[place.text];
  const u32 line = line_of(place);
  const Origin& origin = *(std::ranges::upper_bound(text.origins, line, {}, &Origin::first_line) - 1);
  const u32 column = place.offset - text.line_starts[line];
  std::string_view shown = std::string_view(text.contents).substr(text.line_starts[line], longest_line);
  shown = column < longest_line ? shown.substr(0, shown.find_first_of("\r\n")) : "";
  return {origin.file, origin.line + line - origin.first_line, column + 1, std::string(shown)};
}

void Sources::fail(const ErrorCode& code, Place place, std::string message, std::string fix) const {
  throw Error(code, std::move(message), std::move(fix), locate(place));
}

}  // namespace lockstep::datalog
