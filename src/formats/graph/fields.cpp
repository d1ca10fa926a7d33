#include "formats/graph/fields.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace lockstep::formats {
namespace {

// The `+` tells it from a hexadecimal name like `1e5`.
std::optional<u64> whole_number_with_exponent(std::string_view text) {
  const std::size_t plus = text.find('+');
  if (plus == std::string_view::npos || plus < 2 || (text[plus - 1] | 0x20) != 'e') return std::nullopt;
  if (plus > 2 && text[1] != '.') return std::nullopt;
  const std::string_view fraction = plus > 2 ? text.substr(2, plus - 3) : "";
  const std::optional<u64> exponent = whole_number(text.substr(plus + 1));
  if (!exponent || *exponent > 19 || fraction.find_first_not_of('0', *exponent) != std::string_view::npos)
    return std::nullopt;
  // `1.23457E+11` is what is left of a longer id, and may stand for several.
  if (fraction.size() > 1 && fraction.size() < *exponent) return std::nullopt;
  std::string digits = text[0] + std::string(fraction);
  digits.resize(1 + *exponent, '0');
  return whole_number(digits);
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  while (line.ends_with('\r')) line.remove_suffix(1);
  while (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return line;
}

std::optional<u64> whole_number(std::string_view text) {
  u64 value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<u64> numeric_id(std::string_view text) {
  const std::optional<u64> plain =
      whole_number(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  if (plain) return plain;
  return trim(text) != text ? numeric_id(trim(text)) : whole_number_with_exponent(text);
}

bool opens_bracket(std::string_view text) {
  const std::size_t open = text.find('(');
  return open != std::string_view::npos && open > 0 &&
         (std::isalnum(static_cast<unsigned char>(text[open - 1])) != 0 || text[open - 1] == '>') &&
         std::ranges::count(text, '(') > std::ranges::count(text, ')');
}

bool Fields::split(std::string_view line, Dialect dialect) {
  const char separator = dialect.separator;
  const bool keeps_blanks = separator == '\t' && !dialect.has_quotes;
  fields_.clear();
  filled_ = 0;
  unquoted_.clear();
  unquoted_.reserve(line.size());  // So that earlier fields stay where they are.
  const auto separates = [separator](char c) { return separator == blanks ? is_blank(c) : c == separator; };
  const auto skip_padding = [&] {
    while (!line.empty() && is_blank(line.front()) && !separates(line.front())) line.remove_prefix(1);
  };

  while (true) {
    if (separator == blanks) {
      line = trim(line);
      if (fields_.size() > 1 && dialect.has_comments && line.starts_with("# ")) return true;
    }
    if (!keeps_blanks) skip_padding();
    if (line.starts_with('"') && dialect.has_quotes) {
      const std::optional<std::string_view> field = take_quoted(line);
      skip_padding();
      if (dialect.has_end_comments && line.starts_with("# ")) line = {};
      if (!field || (!line.empty() && !separates(line.front()))) return false;
      fields_.push_back(*field);
    } else {
      std::size_t length = std::ranges::find_if(line, separates) - line.begin();
      if (dialect.has_end_comments && !fields_.empty()) {
        const std::size_t mark = line.substr(0, length).find(end_comment_mark);
        if (mark != std::string_view::npos) line = line.substr(0, length = mark);
      }
      fields_.push_back(keeps_blanks ? line.substr(0, length) : trim(line.substr(0, length)));
      line.remove_prefix(length);
    }
    if (!fields_.back().empty()) filled_ = fields_.size();
    if (line.empty()) return true;
    line.remove_prefix(1);
  }
}

bool Fields::is_quoted(std::size_t index) const {
  const char* const field = fields_[index].data();
  return std::greater_equal()(field, unquoted_.data()) &&
         std::less_equal()(field, unquoted_.data() + unquoted_.size());
}

std::optional<std::string_view> Fields::take_quoted(std::string_view& line) {
  const std::size_t start = unquoted_.size();
  while (true) {
    const std::size_t quote = line.find('"', 1);
    if (quote == std::string_view::npos) return std::nullopt;
    unquoted_ += line.substr(1, quote - 1);
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) return std::string_view(unquoted_).substr(start);
    unquoted_ += '"';
  }
}

SourceLocation line_location(const std::string& path, u64 number, std::string_view line) {
  constexpr std::size_t longest_shown = 200;
  return {.file = path,
          .line = static_cast<u32>(std::min<u64>(number, ~u32{0})),
          .column = line.empty() ? 0U : 1U,
          .line_text = std::string(line.substr(0, longest_shown))};
}

}  // namespace lockstep::formats
