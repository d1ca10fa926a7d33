// The lines of a text, and the fields of a line.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <vector>

namespace lockstep::formats {

/// As a separator: any run of spaces and tabs.
inline constexpr char blanks = ' ';

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// How a line is split.
struct Dialect {
  char separator = blanks;
  bool has_quotes = true;
  bool has_comments = true;       ///< Between blanks, `# ` after an edge starts one too.
  bool has_end_comments = false;  ///< Whether ` # ` starts one between other separators as well.
};

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
constexpr bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with('%'); }

inline constexpr std::string_view end_comment_mark = " # ";

/// NetworkX writes an edge's attributes after it, as a dictionary with commas and blanks of its own.
constexpr bool starts_dictionary(std::string_view field) { return field == "{}" || field.starts_with("{'"); }

constexpr bool has_leading_zero(std::string_view id) {
  return id.size() > 1 && id[0] == '0' && id[1] >= '0' && id[1] <= '9';
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Takes the first line off `text`, and gives it without its line ending. Files that were joined have
/// a byte order mark at the start of a line, which is dropped too.
std::string_view take_line(std::string_view& text);

/// Digits alone, whose value fits 64 bits.
std::optional<u64> whole_number(std::string_view text);
/// The same, perhaps as a float: `7.0` from a data frame, `7.000e+00` from NumPy, or `1e+05` from R.
std::optional<u64> numeric_id(std::string_view text);

/// Whether the text leaves a bracket open, as `f(int` does when `f(int, char)` is split at its comma.
bool opens_bracket(std::string_view text);

/// Splits one line after another. Blanks around a field are dropped. A field in double quotes may hold
/// separators, blanks at its ends, and `""` for a quote. Between tabs and with quotes off, every byte is
/// kept.
class Fields {
 public:
  /// False if a quote is not closed, or is followed by more text.
  bool split(std::string_view line, Dialect dialect);
  bool split(std::string_view line, char separator) {
    return split(line, {.separator = separator, .has_comments = false});
  }

  /// Without the empty fields at the end.
  std::size_t size() const { return filled_; }
  std::size_t size_with_empty() const { return fields_.size(); }
  /// Empty past the end. Valid until the next `split`.
  std::string_view operator[](std::size_t index) const { return index < filled_ ? fields_[index] : ""; }
  bool is_quoted(std::size_t index) const;

 private:
  std::optional<std::string_view> take_quoted(std::string_view& line);

  std::vector<std::string_view> fields_;
  std::size_t filled_ = 0;
  std::string unquoted_;
};

/// Where an error in this line is shown.
SourceLocation line_location(const std::string& path, u64 number, std::string_view line);

}  // namespace lockstep::formats
