// The first rows of a table, split into fields.
#pragma once

#include "formats/graph/layout.h"

namespace lockstep::formats {

struct Row {
  const Line* line = nullptr;
  std::vector<std::string> fields;  ///< Without the empty ones at the end. None if a quote is not closed.
  std::size_t width = 0;            ///< With the empty ones.
  bool starts_quoted = false;

  std::string_view operator[](std::size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : "";
  }
  bool has_numbers(std::size_t first, std::size_t second) const {
    return numeric_id((*this)[first]) && numeric_id((*this)[second]);
  }
};
using Rows = std::span<const Row>;

/// Leaves out comments and empty rows.
std::vector<Row> split_rows(std::span<const Line> lines, const Dialect& dialect);

struct CommonWidth {
  std::size_t rows = 0;
  std::size_t width = 0;
};

/// The width that most rows have, among those of two or more fields.
CommonWidth common_width(Rows rows);

/// A number, date or weight, however it is written.
bool is_figure(std::string_view text);

}  // namespace lockstep::formats
