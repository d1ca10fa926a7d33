// The first rows of a table, split into fields.
#pragma once

#include <algorithm>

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

/// The fields of a text under each separator that a person might type, arrows among them.
std::vector<Row> split_in_every_way(std::string_view text);

/// Gives 0 unless at least half of the rows count.
std::size_t count_if_most(Rows rows, const auto& counts) {
  const std::size_t count = std::ranges::count_if(rows, counts);
  return 2 * count >= rows.size() ? count : 0;
}

/// Whether each row has NetworkX's dictionary after its two ends.
bool has_dictionaries(Rows rows);

struct CommonWidth {
  std::size_t rows = 0;
  std::size_t width = 0;
};

/// The width that most rows have, among those of two or more fields.
CommonWidth common_width(Rows rows);

/// A number, date or weight, however it is written.
bool is_figure(std::string_view text);

}  // namespace lockstep::formats
