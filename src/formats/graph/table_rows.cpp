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
