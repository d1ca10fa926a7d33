#include "formats/number_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "formats/codes.h"
#include "formats/number.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

bool is_hex_word(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); });
}

bool spells(std::string_view text, u64 number) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && value == number;
}

// pandas writes each float with a point or an exponent, or as `inf`.
bool is_written_as_float(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == '.' || c == 'e' || c == 'i'; });
}

}  // namespace

void NumberTable::add_name(std::string_view name) {
  if (line_.names++ == 0) line_.starts_with_tab = line_.tabs != 0;
  line_.filled_cells |= 1;
  line_.has_only_hex_names &= is_hex_word(name);
  if (name.size() > line_.longest_name.size()) line_.longest_name = name;
}

void NumberTable::add_number(std::string_view text, bool is_quoted) {
  if (hex_name_line_ != 0 && !is_hex_word(text)) hex_name_line_ = 0;
  const u64 column = line_.numbers < 64 ? u64{1} << line_.numbers : 0;
  if (header_names_ != 0) {
    note_row_label(text, is_quoted);
  } else if (rows_ == 0) {
    first_row_counts_ &= spells(text, line_.numbers);
    float_columns_ |= column;
  } else if (first_row_counts_ && (float_columns_ & column) != 0 && !is_written_as_float(text)) {
    float_columns_ &= ~column;
  }
  ++line_.numbers;
  line_.filled_cells |= 1;
}

// pandas numbers its rows from 0. R numbers them from 1, and quotes them.
void NumberTable::note_row_label(std::string_view text, bool is_quoted) {
  const bool is_first = line_.numbers == 0;
  only_first_column_is_quoted_ &= is_quoted == is_first;
  if (!is_first || !first_column_counts_) return;
  if (rows_ == 0) first_label_ = text == "1" ? 1 : 0;
  first_column_counts_ = spells(text, first_label_ + rows_);
}

void NumberTable::add_tab() {
  constexpr u64 multiplier = 0x9E3779B97F4A7C15;
  ++line_.tabs;
  line_.filled_cells = (line_.filled_cells * multiplier ^ line_.filled_cells >> 32) & ~u64{1};
}

void NumberTable::end_line(u32 line) {
  if (line_.names != 0) end_heading(line);
  if (line_.numbers != 0) end_row(line);
  line_.numbers = line_.tabs = line_.filled_cells = 0;
}

void NumberTable::end_heading(u32 line) {
  // A name between tabs may have several words.
  header_names_ = line_.starts_with_tab ? line_.tabs : line_.names;
  header_line_ = line;
  rows_by_tabs_.clear();
  const bool ends_with_name = (line_.filled_cells & 1) != 0;
  if (!line_.starts_with_tab && ends_with_name) rows_by_tabs_[line_.tabs] = {line_.filled_cells, line};
  // One line of single letters, such as `a,b`, is a header.
  if (line_.has_only_hex_names && (++hex_heading_lines_ > 1 || line_.longest_name.size() > 1) &&
      hex_name_line_ == 0) {
    hex_name_ = line_.longest_name;
    hex_name_line_ = line;
  }
  line_ = {};
}

void NumberTable::end_row(u32 line) {
  if (rows_++ == 0) {
    first_row_width_ = line_.numbers;
    first_row_line_ = line;
  }
  has_equal_rows_ &= line_.numbers == first_row_width_;
  if (line_.tabs != 0) check_empty_cells(line);
}

// Several tabs may only align the numbers. But rows with as many tabs then have their numbers in the same
// cells.
void NumberTable::check_empty_cells(u32 line) {
  const FilledCells& first = rows_by_tabs_.try_emplace(line_.tabs, line_.filled_cells, line).first->second;
  if (first.hash == line_.filled_cells) return;
  throw Error(codes::missing_number,
              fmt::format("this line and line {} have as many tabs, but a cell is empty in only one of them",
                          first.line),
              "fill in the missing number, or remove the surplus tab.", {path_, line});
}

void NumberTable::finish() const {
  if (rows_ == 0) return;
  if (hex_name_line_ != 0) {
    throw Error(codes::ambiguous_number,
                fmt::format("{} may be a heading or a hexadecimal number", in_quotes(hex_name_)),
                "write `0x` before every hexadecimal number, or start the line with `#` if it is a heading.",
                {path_, hex_name_line_});
  }
  if (!has_equal_rows_) return;
  if (header_names_ != 0 && header_names_ + 1 == first_row_width_ &&
      (only_first_column_is_quoted_ || (first_column_counts_ && rows_ > 1))) {
    throw Error(
        codes::ambiguous_number,
        "this line names one column fewer than the rows have, so their first number may be a row's label",
        fmt::format("{}; or start this line with `#` if the first column is data.", without_labels),
        {path_, header_line_});
  }
  if (first_row_line_ == 1 && rows_ > 1 && first_row_counts_ && float_columns_ != 0) {
    throw Error(
        codes::ambiguous_number,
        "this line counts from 0 above a column of floats, so it may number the columns, as pandas does",
        "start it with `#` if it is a heading, or write `0.0` for its `0` if it is data.", {path_, 1});
  }
}

}  // namespace lockstep::formats
