#include "formats/graph/stray_lines.h"

#include <fmt/core.h>

#include "formats/graph/codes.h"
#include "formats/graph/column_names.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t absent = std::string_view::npos;

// As Markdown, psql and SQLite draw it below a header.
bool is_underline(std::string_view line) {
  return line.find_first_not_of("-=+|: \t") == absent &&
         (line.find("--") != absent || line.find("==") != absent);
}

// Only the last comment can be the header. Another that names the ends may be one too, or may be prose.
void refuse_header_in_comment(const FileStart& start, const Row& first_edge) {
  for (const Line& line : std::span(start.lines).first(first_edge.line->number - 1)) {
    if (!is_comment(trim(line.text))) continue;
    std::string_view text = trim(line.text).substr(1);
    if (const std::size_t colon = text.find(": "); colon != absent)
      text.remove_prefix(colon + 1);  // `Columns: `
    for (const Row& row : split_in_every_way(text)) {
      if (row.width != first_edge.width || !names_ends(row)) continue;
      const Ends ends = find_ends(row).value_or(Ends{0, 1});
      if (ends == Ends{0, 1}) continue;
      throw Error(codes::ambiguous_graph_file, "this comment may name the columns",
                  fmt::format("give `--columns {},{}` if it does, or else `--columns 1,2`.", ends[0] + 1,
                              ends[1] + 1),
                  start.locate(line));
    }
  }
}

}  // namespace

void refuse_single_column(const FileStart& start, Rows rows, const GraphFileOptions& options) {
  if (rows.size() <= (options.header == true ? 1 : 0) ||
      !std::ranges::all_of(rows, [](const Row& row) { return row.fields.size() == 1; }))
    return;
  const auto has_one_colon = [](const Row& row) { return std::ranges::count(row[0], ':') == 1; };
  const bool is_chosen = options.separator || options.format != GraphFormat::Detect;
  throw Error(codes::bad_graph_line, "no line has both a source and a target",
              count_if_most(rows, has_one_colon) != 0 ? "give `--separator ':'` if that stands between them."
              : is_chosen                             ? "name what stands between them with `--separator`."
                          : "put a comma, a tab or a space between them, in place of any arrow.",
              start.locate(*rows.front().line));
}

void refuse_stray_lines(const FileStart& start, bool has_header, Rows rows, const GraphFileOptions& options) {
  if (rows.empty()) return;
  if (!has_header && options.columns.empty()) refuse_header_in_comment(start, rows.front());
  if (options.header == false) return;
  for (const Row& row : rows.first(std::min<std::size_t>(rows.size(), has_header ? 1 : 2))) {
    if (!is_underline(row.line->text)) continue;
    throw Error(codes::ambiguous_graph_file, "this line seems to underline a header",
                "remove it; if it is an edge, put double quotes around its names.", start.locate(*row.line));
  }
  const bool counts_from_zero = rows[0][0] == "0" && rows[0][1] == "1";
  if (counts_from_zero && !has_header && !options.header && !options.names && rows.size() > 1 &&
      std::ranges::none_of(rows.subspan(1), starts_with_numbers)) {
    throw Error(codes::ambiguous_graph_file,
                "this row may be an edge, or the numbers that pandas gives to columns",
                "give `--header` to skip it, or `--no-header --names` if it is an edge.",
                start.locate(*rows.front().line));
  }
}

void doubt_words_of_title(const FileStart& start, const Row& title, std::size_t edge_width,
                          std::vector<SkippedLine>& doubts) {
  for (const Row& row : split_in_every_way(title.line->text)) {
    if (row.fields.size() < 2 || row.fields.size() > edge_width) continue;
    for (const u32 end : {0, 1})
      doubts.push_back({row.fields[end], SkippedAs::Title, start.locate(*title.line)});
  }
}

}  // namespace lockstep::formats
