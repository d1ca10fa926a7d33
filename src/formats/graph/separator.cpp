#include "formats/graph/separator.h"

#include <fmt/core.h>

#include "formats/graph/codes.h"
#include "formats/graph/column_names.h"

namespace lockstep::formats {
namespace {

// A dictionary has commas of its own, which must not pass for separators.
bool has_blanks_of_networkx(const Row& words) {
  const std::string_view line = trim(words.line->text);
  return line.ends_with('}') && (line.find(" {'") != std::string_view::npos || line.ends_with(" {}")) &&
         line.find("\t{") == std::string_view::npos && line.find(",{") == std::string_view::npos;
}

}  // namespace

char choose_separator(const FileStart& start, GraphFormat format, Dialect dialect) {
  if (format == GraphFormat::Tsv) return '\t';
  const std::vector<Row> words = split_rows(start.lines, dialect);
  if (format == GraphFormat::Edges ||
      (format == GraphFormat::Detect && count_if_most(words, has_blanks_of_networkx) != 0))
    return blanks;
  if (words.empty()) dialect.has_comments = false;  // They may be edges, as in `%1,%2`.
  std::string best(1, format == GraphFormat::Csv ? ',' : blanks);
  std::array<std::size_t, 4> best_score{};
  for (const char separator : std::string_view(format == GraphFormat::Csv ? ",;" : "\t,;| ")) {
    dialect.separator = separator;
    const std::vector<Row> rows = split_rows(start.lines, dialect);
    const bool splits =
        separator != blanks && count_if_most(rows, [](const Row& row) { return row.fields.size() > 1; }) != 0;
    const std::array<std::size_t, 4> score = {
        count_if_most(rows, starts_with_numbers), splits ? common_width(rows).rows : 0,
        splits && separator == '\t',
        splits ? count_if_most(rows, [](const Row& row) { return is_figure(row[2]); }) : 0};
    if (score > best_score) best.clear();
    if (score > best_score || (score == best_score && splits)) best += separator;
    best_score = std::max(score, best_score);
  }
  if (best.size() == 1 || words.empty()) return best[0];
  throw Error(codes::ambiguous_graph_file,
              fmt::format("both `{}` and `{}` could separate the fields", best[0], best[1]),
              fmt::format("give `--separator '{}'` or `--separator '{}'`.", best[0], best[1]),
              start.locate(*words.front().line));
}

}  // namespace lockstep::formats
