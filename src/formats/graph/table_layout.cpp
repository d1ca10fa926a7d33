// Applies the rule of docs/graph-files.md to a table's first rows: its separator, its header, its columns,
// and the kind of its ids, in that order. What the rule leaves open is refused with the option that settles
// it.
#include <fmt/format.h>

#include <algorithm>

#include "formats/graph/attribute_columns.h"
#include "formats/graph/codes.h"
#include "formats/graph/column_names.h"
#include "formats/graph/lookalikes.h"
#include "formats/graph/separator.h"
#include "formats/graph/stray_lines.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t most_title_rows = 10;

bool starts_with_digit(const Row& row) { return whole_number(row[0].substr(0, 1)).has_value(); }

class TableReader {
 public:
  TableReader(const FileStart& start, const GraphFileOptions& options) : start_(start), options_(options) {}

  Layout read() {
    Dialect& dialect = layout_.dialect = {blanks, options_.quotes != false, options_.comments != false,
                                          options_.comments == true};
    dialect.separator =
        options_.separator ? *options_.separator : choose_separator(start_, options_.format, dialect);
    rows_ = all_rows_ = split_rows(start_.lines, dialect);
    width_ = common_width(rows_).width;
    take_given_columns();
    refuse_single_column(start_, rows_, options_);
    find_header();
    refuse_stray_lines(start_, has_header(), rows_, options_);
    layout_.has_dictionaries = has_dictionaries(rows_);
    choose_columns();
    choose_attribute_columns(layout_, start_, header_, rows_, options_);
    if (options_.labels && layout_.has_dictionaries) refuse_cut_dictionaries(start_, rows_);
    layout_.has_names = options_.names || ids_are_names();
    if (!rows_.empty() && !layout_.has_dictionaries) limit_fields();
    if (!options_.header) doubt_top_rows();
    layout_.doubts_comments = !options_.comments;
    layout_.doubts_quotes = !options_.quotes && layout_.has_names && dialect.separator == '\t';
    return layout_;
  }

 private:
  bool has_header() const { return header_.line != nullptr; }
  bool has_numbers(const Row& row) const { return row.has_numbers(ends_[0], ends_[1]); }
  bool has_edge_shape(const Row& row) const { return row.fields.size() > 1 && row.width == width_; }
  bool wants_names() const { return !options_.columns.empty() && !given_; }
  // Such as "Flights, 2008", or between blanks "Flights from Rome to Oslo".
  bool is_prose(const Row& row) const {
    return row.width != width_ &&
           (is_figure(row[1]) || (layout_.dialect.separator == blanks && row.width > width_));
  }

  // Nothing if the row lacks one of the names.
  std::optional<std::vector<u32>> given_columns_in(const Row& header) const {
    std::vector<u32> columns;
    for (const std::string& given : options_.columns) {
      const auto named = std::ranges::find(header.fields, lower_case(trim(given)), lower_case);
      const std::optional<u64> number = whole_number(trim(given));
      if (number ? *number - 1 >= ~u32{0} : named == header.fields.end()) return std::nullopt;
      columns.push_back(static_cast<u32>(number ? *number - 1 : named - header.fields.begin()));
    }
    if (columns.size() < 2 || columns.size() > 3 || columns[0] == columns[1]) return std::nullopt;
    return columns;
  }

  void take_given_columns() {
    given_ = given_columns_in(header_);
    if (given_) ends_ = {(*given_)[0], (*given_)[1]};
  }

  // R's `write.table` has no field in the header for its quoted row numbers. This adds an empty one.
  static Row aligned(Row header, Rows below) {
    const auto is_numbered = [&](const Row& row) {
      return row.starts_quoted && whole_number(row[0]) && row.width == header.width + 1;
    };
    if (!header.starts_quoted || below.empty() || !std::ranges::all_of(below, is_numbered)) return header;
    header.fields.emplace(header.fields.begin());
    ++header.width;
    return header;
  }

  // A header names the ends, or has words above numbers. pandas has no word above its row numbers.
  bool is_header(const Row& row, Rows below, bool needs_known_names) const {
    if (wants_names()) return given_columns_in(row).has_value();
    if (names_ends(row) && !is_prose(row)) return true;
    if (needs_known_names || row.fields.size() < 2) return false;
    const bool has_row_names = row_name_columns(row) > 0;
    if (below.empty()) return has_row_names;
    if (!has_row_names && (is_figure(row[ends_[0]]) || (is_figure(row[ends_[1]]) && has_edge_shape(row))))
      return false;
    for (u32 column = 0; column < row.fields.size() && !is_prose(row); ++column) {
      const bool is_end = !has_row_names && row.width >= width_ && (column == ends_[0] || column == ends_[1]);
      const bool has_word = row[column].empty() ? has_row_names : !is_figure(row[column]);
      if (!is_end && has_word &&
          std::ranges::all_of(below, [&](const Row& edge) { return is_figure(edge[column]); }))
        return true;
    }
    const auto is_numeric = [&](const Row& edge) { return has_numbers(edge); };
    return !options_.names && is_numeric(below.front()) && count_if_most(below, is_numeric) != 0;
  }

  void find_header() {
    const std::size_t candidates = options_.header != false || wants_names() ? most_title_rows : 0;
    std::size_t titles = 0;
    u32 edges_above = 0;
    for (std::size_t i = 0; i < std::min(rows_.size(), candidates); ++i) {
      const Row row = aligned(rows_[i], rows_.subspan(i + 1));
      if (is_header(row, rows_.subspan(i + 1), edges_above > 0)) return take_header(row, i);
      edges_above += has_edge_shape(row) ? 1 : 0;
      if (!wants_names() && (has_numbers(row) || edges_above > 1)) break;
      titles +=
          titles == i && row.fields.size() == 1 && !starts_with_digit(row) && i + 1 < rows_.size() ? 1 : 0;
    }
    if (rows_.empty()) return;
    if (options_.header == true) return take_header(rows_[titles], titles);
    skip(titles);
    find_commented_header();
  }

  void skip(std::size_t count) {
    if (count > 0) layout_.skipped_lines = rows_[count - 1].line->number;
    rows_ = rows_.subspan(count);
    width_ = common_width(rows_).width;
  }

  // A title or a row of counts is skipped too, but names no column.
  void take_header(const Row& row, std::size_t index) {
    const bool has_words = row.fields.size() > 1 && !std::ranges::all_of(row.fields, is_figure);
    if (wants_names() || (has_words && !is_prose(row))) header_ = row;
    layout_.header_line = row.line->text;
    skip(index + 1);
  }

  // SNAP and NumPy write the header as the last comment above the edges. Between blanks, any sentence would
  // be words above numbers.
  void find_commented_header() {
    const u64 number = rows_.front().line->number - 1;
    if (number == 0 || !layout_.dialect.has_comments || !is_comment(start_.lines[number - 1].text)) return;
    const Line& comment = start_.lines[number - 1];
    for (const Row& row : split_rows(std::array{Line{comment.text.substr(1)}}, layout_.dialect)) {
      if (!has_edge_shape(row) ||
          !is_header(row, rows_, options_.header == false || layout_.dialect.separator == blanks))
        return;
      header_ = {&comment, row.fields, row.width};
      if (comment.text.starts_with('#')) layout_.skipped_lines = number;  // `%src` is a likely name.
    }
  }

  void choose_columns() {
    take_given_columns();
    if (wants_names()) {
      const std::string given = in_quotes(fmt::format("{}", fmt::join(options_.columns, ",")));
      throw Error(
          codes::bad_columns, given + " are not the columns of a source and a target",
          "give those two and perhaps the label's, as names in the header or as numbers from 1.",
          all_rows_.empty() ? SourceLocation{.file = start_.path} : start_.locate(*all_rows_.front().line));
    }
    if (!given_) ends_ = infer_ends();
    layout_.source_column = ends_[0];
    layout_.target_column = ends_[1];
    layout_.label_column = given_ && given_->size() == 3 ? given_->back() : find_label(header_, ends_);
    if (!rows_.empty()) layout_.first_row = rows_.front().line->text;
    if (header_.width >= width_) layout_.column_names = header_.fields;
    // Gephi says of each edge whether it has a direction.
    const u32 type = std::ranges::find(header_.fields, "type", lower_case) - header_.fields.begin();
    const auto has_direction = [&](const Row& row) {
      return row[type].empty() || lower_case(row[type]).ends_with("directed");
    };
    if (type < header_.fields.size() && type != ends_[0] && type != ends_[1] &&
        std::ranges::any_of(rows_, has_direction))
      layout_.direction_column = type;
  }

  Ends infer_ends() const {
    const u32 first = row_name_columns(header_);
    const std::optional<Ends> ends = has_header() ? find_ends(header_) : Ends{0, 1};
    refuse_cut_names(start_, rows_, layout_.dialect.separator);
    if (!names_ends(header_) && !(ends && names_attribute(header_)) && !layout_.has_dictionaries)
      refuse_lookalikes(start_, header_, rows_, first);
    if (ends) return *ends;
    throw Error(codes::ambiguous_graph_file,
                "the header does not say which columns are the source and the target",
                fmt::format("give them by name or number, as in `--columns {},{}`{}.", first + 1, first + 2,
                            options_.header || starts_with_numbers(rows_.empty() ? header_ : rows_[0])
                                ? ""
                                : "; or give `--no-header` if this row is an edge"),
                start_.locate(*header_.line));
  }

  // A few ids that are no numbers are more likely mistakes, and are reported as such.
  bool ids_are_names() const {
    const auto is_padded = [](std::string_view id) { return has_leading_zero(id) && whole_number(id); };
    const std::size_t numeric =
        std::ranges::count_if(rows_, [&](const Row& row) { return has_numbers(row); });
    return rows_.empty() || (!has_numbers(rows_.front()) && 2 * numeric <= rows_.size()) ||
           std::ranges::any_of(
               rows_, [&](const Row& row) { return is_padded(row[ends_[0]]) || is_padded(row[ends_[1]]); });
  }

  // A row of another width may hold a name with a separator in it, or a list of neighbours.
  void limit_fields() {
    const auto lacks_end = [&](const Row& row) { return row[ends_[0]].empty() || row[ends_[1]].empty(); };
    const std::size_t usual = std::max({header_.width, width_, std::size_t{2}});
    // A further field may be the decimals of a weight.
    const std::size_t widest = options_.weights && has_header() ? header_.width : usual;
    const std::size_t most_with_columns = layout_.has_names || options_.weights ? widest : ~std::size_t{0};
    layout_.most_fields_with_columns = std::ranges::any_of(rows_, lacks_end) ? 0 : most_with_columns;
    layout_.most_fields = given_columns_in(Row{}) ? most_with_columns : has_header() ? header_.width : usual;
    if (given_ || has_header()) return;
    for (const Row& row : rows_)
      layout_.least_fields = std::max(layout_.least_fields, std::min(width_, row.fields.size()));
  }

  // Only the whole file shows whether the words of these rows are nodes.
  void doubt_top_rows() {
    const bool is_sure =
        row_name_columns(header_) > 0 || names_attribute(header_) || (given_ && !given_columns_in(Row{}));
    for (const Row& row : Rows(all_rows_).first(all_rows_.size() - rows_.size())) {
      const bool is_title = row.line != header_.line;
      if (is_title ? row.fields.size() > 1 && !has_edge_shape(row) : is_sure) continue;
      for (const u32 end : ends_)
        layout_.headings.push_back({std::string(row[end]), is_title ? SkippedAs::Title : SkippedAs::Header,
                                    start_.locate(*row.line)});
      if (!has_header()) doubt_words_of_title(start_, row, width_, layout_.headings);
    }
    if (has_header() || rows_.size() < 2 || rows_.front().fields.size() <= std::max(ends_[0], ends_[1]))
      return;
    const Row& first = rows_.front();
    const u32 label = layout_.label_column;
    const auto repeats_label = [&](const Row& row) {
      return !first[label].empty() && row[label] == first[label];
    };
    if (layout_.has_names &&
        (layout_.has_dictionaries || std::ranges::any_of(rows_.subspan(1), repeats_label)))
      return;
    layout_.first_edge = {first.fields, start_.locate(*first.line)};
  }

  const FileStart& start_;
  const GraphFileOptions& options_;
  Layout layout_;
  std::vector<Row> all_rows_;
  Rows rows_;  // Those not skipped yet.
  Row header_;
  std::size_t width_ = 0;
  Ends ends_ = {0, 1};
  std::optional<std::vector<u32>> given_;
};

}  // namespace

Layout detect_table_layout(const FileStart& start, const GraphFileOptions& options) {
  return TableReader(start, options).read();
}

}  // namespace lockstep::formats
