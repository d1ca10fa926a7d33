// Looks at the rows of a file of numbers as a table, and refuses those in which labels could pass for data,
// or data for labels. It keeps a summary of the rows, never the rows.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <map>

namespace lockstep::formats {

/// The fix for a table with row labels.
inline constexpr std::string_view without_labels =
    "save the numbers alone, with `index=False, header=False` in pandas or `row.names=FALSE` in R";

class NumberTable {
 public:
  explicit NumberTable(std::string path) : path_(std::move(path)) {}

  /// A word of a heading. Headings stand above all numbers.
  void add_name(std::string_view name);
  void add_number(std::string_view text, bool is_quoted);
  void add_tab();
  void end_line(u32 line);
  void finish() const;

 private:
  /// Which of a row's tab-separated cells hold numbers, as a hash.
  struct FilledCells {
    u64 hash = 0;
    u32 line = 0;
  };

  /// What is known of the current line.
  struct Line {
    u64 names = 0;
    bool starts_with_tab = false;
    bool has_only_hex_names = true;
    std::string longest_name;
    u64 numbers = 0;
    u64 tabs = 0;
    u64 filled_cells = 0;
  };

  void end_heading(u32 line);
  void end_row(u32 line);
  void check_empty_cells(u32 line);
  void note_row_label(std::string_view text, bool is_quoted);

  std::string path_;
  Line line_;
  u64 rows_ = 0;
  u64 first_row_width_ = 0;
  u32 first_row_line_ = 0;
  bool has_equal_rows_ = true;
  std::map<u64, FilledCells> rows_by_tabs_;

  u64 header_names_ = 0;  ///< Those of the last heading.
  u32 header_line_ = 0;
  u64 first_label_ = 0;
  bool first_column_counts_ = true;
  bool only_first_column_is_quoted_ = true;

  bool first_row_counts_ = true;
  u64 float_columns_ = 0;  ///< A bit for each of the first 64 that holds only floats below the first row.

  u32 hex_heading_lines_ = 0;
  std::string hex_name_;
  u32 hex_name_line_ = 0;  ///< 0 unless a heading could be hexadecimal numbers, and so could all the rows.
};

}  // namespace lockstep::formats
