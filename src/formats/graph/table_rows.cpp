#include "formats/graph/table_rows.h"

#include <map>

namespace lockstep::formats {

std::vector<Row> split_rows(std::span<const Line> lines, const Dialect& dialect) {
  std::vector<Row> rows;
  Fields fields;
  for (const Line& line : lines) {
    if (dialect.has_comments && is_comment(trim(line.text))) continue;
    if (!fields.split(line.text, dialect)) {
      rows.push_back({&line});
    } else if (fields.size() != 0) {
      Row& row = rows.emplace_back(Row{&line, {}, fields.size_with_empty(), fields.is_quoted(0)});
      for (std::size_t i = 0; i < fields.size(); ++i) row.fields.emplace_back(fields[i]);
    }
  }
  return rows;
}

std::vector<Row> split_in_every_way(std::string_view text) {
  std::string line(text);
  for (const char* arrow : {"->", "<-"}) {
    if (const std::size_t at = line.find(arrow); at != std::string::npos) line.replace(at, 2, 1, '\t');
  }
  std::vector<Row> rows;
  for (const char separator : std::string_view("\t,;|: ")) {
    for (const Row& row : split_rows(std::array{Line{line}}, {.separator = separator, .has_comments = false}))
      rows.push_back({.fields = row.fields, .width = row.width});
  }
  return rows;
}

bool has_dictionaries(Rows rows) {
  return !rows.empty() && std::ranges::all_of(rows, [](const Row& row) { return starts_dictionary(row[2]); });
}

CommonWidth common_width(Rows rows) {
  std::map<std::size_t, std::size_t> counts;
  CommonWidth common;
  for (const Row& row : rows) {
    if (row.fields.size() > 1 && ++counts[row.width] >= common.rows) common = {counts[row.width], row.width};
  }
  return common;
}

bool is_figure(std::string_view text) {
  return text.find_first_of("0123456789") < 3 &&
         text.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
}

}  // namespace lockstep::formats
