// Edge lists, CSV and TSV say little about themselves, so their layout is inferred from the first rows. A row
// is skipped only on evidence that it is no edge; without such evidence it is read, or refused.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/graph/codes.h"
#include "formats/graph/layout.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t most_title_rows = 10;

struct Record {
  const Line* line;
  std::vector<std::string> fields;
  std::size_t width_with_empty;
  bool has_open_quote;

  std::string_view operator[](std::size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : "";
  }
  std::size_t width() const { return fields.size(); }
  bool has_numbers(u32 source = 0, u32 target = 1) const {
    return numeric_id((*this)[source]) && numeric_id((*this)[target]);
  }
};
using Records = std::span<const Record>;
using Columns = std::array<u32, 3>;  // Of the source, the target and the label.

std::vector<Record> split_rows(const FileStart& start, char separator) {
  std::vector<Record> rows;
  Fields fields;
  for (const Line& line : start.lines) {
    if (is_comment(trim(line.text))) continue;
    const bool has_open_quote = !fields.split(line.text, separator);
    if (!has_open_quote && fields.size() == 0) continue;
    Record& row = rows.emplace_back(Record{&line, {}, fields.size_with_empty(), has_open_quote});
    for (std::size_t i = 0; i < fields.size(); ++i) row.fields.emplace_back(fields[i]);
  }
  return rows;
}

struct CommonWidth {
  std::size_t rows = 0;
  std::size_t width = 0;
};

// Among the rows that could be edges.
CommonWidth common_width(Records rows) {
  std::map<std::size_t, std::size_t> counts;
  CommonWidth common;
  for (const Record& row : rows) {
    if (row.width() < 2) continue;
    const std::size_t count = ++counts[row.width_with_empty];
    if (count >= common.rows) common = {count, row.width_with_empty};
  }
  return common;
}

// NetworkX writes an edge's attributes after it, as a dictionary with commas and blanks of its own.
bool has_dictionaries(Records rows) {
  return !rows.empty() && std::ranges::all_of(rows, [](const Record& row) {
    return row[2].starts_with('{') && trim(row.line->text).ends_with('}') &&
           (row[2] == "{}" || row[2].starts_with("{'"));
  });
}

// The one that makes most rows start with two numbers, or else that splits most rows alike. Names may hold
// spaces, so blanks come last.
char choose_separator(const FileStart& start, GraphFormat format) {
  if (format == GraphFormat::Edges) return blanks;
  if (format == GraphFormat::Tsv) return '\t';
  if (format == GraphFormat::Detect && has_dictionaries(split_rows(start, blanks))) return blanks;
  char best = format == GraphFormat::Csv ? ',' : blanks;
  std::array<std::size_t, 3> best_score{};
  for (const char separator : std::string_view(format == GraphFormat::Csv ? ",;" : "\t,;| ")) {
    const std::vector<Record> rows = split_rows(start, separator);
    const auto if_most = [&](std::size_t count) { return 2 * count >= rows.size() ? count : 0; };
    const std::size_t numeric =
        if_most(std::ranges::count_if(rows, [](const Record& row) { return row.has_numbers(); }));
    const bool splits_most =
        if_most(std::ranges::count_if(rows, [](const Record& row) { return row.width() > 1; })) != 0;
    const CommonWidth common = separator != blanks && splits_most ? common_width(rows) : CommonWidth{};
    const std::array score = {numeric, common.rows,
                              separator == '\t' && common.rows != 0 ? ~std::size_t{0} : common.width};
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

// `Source ID`, `from_node` and `FromNodeId` come down to their first word.
std::string column_word(std::string_view name) {
  std::string word = lower_case(name);
  std::erase_if(word, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.' || c == ':'; });
  for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
    if (word.size() > suffix.size() && word.ends_with(suffix)) word.resize(word.size() - suffix.size());
  }
  return word;
}

std::optional<u32> find_column(const Record& row, std::initializer_list<std::string_view> words) {
  for (u32 column = 0; column < row.width(); ++column) {
    if (std::ranges::find(words, column_word(row[column])) != words.end()) return column;
  }
  return std::nullopt;
}

// The columns of the source and the target, if the row names them.
std::optional<std::array<u32, 2>> named_columns(const Record& row) {
  const std::optional<u32> source = find_column(row, {"source", "src", "from", "origin", "caller"});
  const std::optional<u32> target =
      find_column(row, {"target", "dst", "dest", "destination", "to", "tgt", "callee"});
  if (source && target) return std::array{*source, *target};
  const std::string outer = column_word(row[0]) + ' ' + column_word(row[2]);
  if (outer == "subject object" || outer == "head tail" || outer == "tail head")
    return std::array<u32, 2>{0, 2};
  // These say that the row is a header, but not which way the edges lead.
  static constexpr std::array<std::string_view, 5> pairs = {"tail head", "head tail", "parent child",
                                                            "child parent", "subject object"};
  if (std::ranges::find(pairs, column_word(row[0]) + ' ' + column_word(row[1])) == pairs.end())
    return std::nullopt;
  return std::array<u32, 2>{0, 1};
}

// The one of that name, or else the first other that is no row number.
u32 label_column(const Record& header, u32 source, u32 target) {
  if (const std::optional<u32> named = find_column(header, {"label"})) return *named;
  const auto is_row_number = [&](u32 column) {
    return column < std::min<std::size_t>(2, header.width()) &&
           (header[column].empty() || lower_case(header[column]) == "id");
  };
  u32 label = 0;
  while (label == source || label == target || is_row_number(label)) ++label;
  return label;
}

bool is_figure(std::string_view text) {
  return text.find_first_of("0123456789") < 3 &&
         text.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
}

// Whether the first row has words above a column of figures. A word that comes again is a node or a label.
bool heads_figures(Records rows) {
  const Record& first = rows.front();
  const Records below = rows.subspan(1);
  if (below.empty() || first.width() < 2 || is_figure(first[0]) || is_figure(first[1])) return false;
  for (std::size_t column = 2; column < first.width(); ++column) {
    const auto has_figure = [&](const Record& row) { return is_figure(row[column]); };
    if (!first[column].empty() && !has_figure(first) && std::ranges::all_of(below, has_figure)) return true;
  }
  return false;
}

// `a -> b`, `1 calls 2`, or an N-Triples statement.
bool has_target_third(const Record& row) {
  if (row.width() < 3) return false;
  return row[1] == "->" || row[1] == "-->" || row[1] == "--" || row[1] == "=>" || row[1] == "→" ||
         (row.has_numbers(0, 2) && !is_figure(row[1])) ||
         (row[1].starts_with('<') && row.fields.back() == ".");
}

class TableReader {
 public:
  TableReader(const FileStart& start, const GraphFileOptions& options)
      : start_(start),
        options_(options),
        layout_{.separator = choose_separator(start, options.format)},
        all_rows_(split_rows(start, layout_.separator)),
        rows_(all_rows_) {}

  Layout read() {
    read_comments();
    if (options_.columns.empty()) {
      if (options_.header != false) skip_header();
      if (layout_.skipped_lines == 0) read_commented_header();
      if (!has_named_columns_ && !options_.names) refuse_label_in_the_middle();
    } else {
      follow_given_columns();
    }
    layout_.has_names = options_.names || ids_are_names();
    if (layout_.has_names && !(layout_.separator == blanks && has_dictionaries(rows_))) {
      // A name that holds a separator would shift the columns.
      layout_.most_fields = std::max({header_width_, common_width(rows_).width, std::size_t{2}});
      if (!options_.header && header_width_ == 0) doubt_first_edge();
    }
    if (!layout_.has_names || options_.header) layout_.doubtful_rows.clear();
    if (given_) {
      layout_.source_column = (*given_)[0];
      layout_.target_column = (*given_)[1];
      layout_.label_column = (*given_)[2];
    }
    layout_.least_fields = std::max(layout_.source_column, layout_.target_column) + 1;
    return layout_;
  }

 private:
  // KONECT and SNAP say in their first comment whether edges have a direction.
  void read_comments() {
    const auto comment =
        std::ranges::find_if(start_.lines, [](const Line& line) { return is_comment(trim(line.text)); });
    if (comment == start_.lines.end()) return;
    const std::string text = lower_case(trim(comment->text));
    const std::string words = text.front() + std::string(trim(std::string_view(text).substr(1))) + ' ';
    layout_.is_undirected = words.starts_with("%sym ") || words.starts_with("#undirected graph");
    if (words.starts_with("%bip ") && options_.format == GraphFormat::Detect) {
      throw Error(codes::ambiguous_graph_file,
                  "the graph is bipartite, so one id names a different node in each column",
                  "give the two sides different ids, or give `--format edges` if they have them already.",
                  start_.locate(*comment));
    }
  }

  void refuse_label_in_the_middle() const {
    if (2 * static_cast<std::size_t>(std::ranges::count_if(rows_, has_target_third)) <= rows_.size()) return;
    throw Error(codes::ambiguous_graph_file, "the target seems to be in the third column",
                "give `--columns 1,3`, or `--columns 1,2` if it is in the second.",
                start_.locate(*std::ranges::find_if(rows_, has_target_third)->line));
  }

  // Nothing if the row lacks one of the names.
  std::optional<Columns> given_columns_in(const Record& header) const {
    Columns columns{};
    for (std::size_t i = 0; i < options_.columns.size(); ++i) {
      const std::string_view given = trim(options_.columns[i]);
      const auto named = std::ranges::find(header.fields, lower_case(given), lower_case);
      const std::optional<u64> number = whole_number(given);
      if (number ? *number - 1 >= ~u32{0} : named == header.fields.end()) return std::nullopt;
      columns[i] = static_cast<u32>(number ? *number - 1 : named - header.fields.begin());
    }
    if (options_.columns.size() == 2) columns[2] = label_column(header, columns[0], columns[1]);
    return columns;
  }

  void follow_given_columns() {
    if (options_.columns.size() == 2 || options_.columns.size() == 3) {
      given_ = given_columns_in(Record{});
      for (std::size_t i = 0; !given_ && i < std::min(rows_.size(), most_title_rows); ++i) {
        given_ = given_columns_in(rows_[i]);
        if (!given_) continue;
        header_width_ = rows_[i].width_with_empty;
        skip(i + 1);
      }
    }
    if (!given_ || (*given_)[0] == (*given_)[1]) {
      throw Error(codes::bad_columns,
                  fmt::format("{} are not the columns of a source and a target",
                              in_quotes(fmt::format("{}", fmt::join(options_.columns, ",")))),
                  "give those two and perhaps the label's, as names in the header or as numbers from 1.",
                  rows_.empty() ? SourceLocation{.file = start_.path} : start_.locate(*rows_.front().line));
    }
    move_to_front(*given_);
    if (header_width_ == 0 && options_.header != false) skip_header();
  }

  // So that the rules for headers and ids find these columns in their usual places.
  void move_to_front(const Columns& columns) {
    for (Record& row : all_rows_) {
      if (row.width() <= std::max(columns[0], columns[1])) continue;
      std::vector<std::string> moved;
      for (const u32 column : columns) {
        if (column < row.width()) moved.push_back(row.fields[column]);
      }
      for (u32 column = 0; column < row.width(); ++column) {
        if (std::ranges::find(columns, column) == columns.end()) moved.push_back(row.fields[column]);
      }
      row.fields = std::move(moved);
    }
  }

  void skip(std::size_t count) {
    if (count == 0) return;
    layout_.skipped_lines = rows_[count - 1].line->number;
    rows_ = rows_.subspan(count);
  }

  void doubt(const Record& row, std::array<std::string_view, 2> names, bool is_skipped) {
    layout_.doubtful_rows.push_back(
        {{std::string(names[0]), std::string(names[1])}, is_skipped, start_.locate(*row.line)});
  }

  void choose_columns(const Record& header) {
    const std::optional<std::array<u32, 2>> columns = named_columns(header);
    if (!columns || given_) return;
    const auto [source, target] = *columns;
    layout_.source_column = source;
    layout_.target_column = target;
    layout_.label_column = label_column(header, source, target);
    has_named_columns_ = true;
  }

  // SNAP and NumPy write the header as the last comment above the edges.
  void read_commented_header() {
    if (rows_.empty() || rows_.front().line->number < 2) return;
    const Line& above = start_.lines[rows_.front().line->number - 2];
    if (!is_comment(above.text)) return;
    const FileStart uncommented{.lines = {{trim(above.text.substr(1))}}};
    for (const Record& header : split_rows(uncommented, layout_.separator)) {
      if (header.width() == rows_.front().width() && !header.has_open_quote) choose_columns(header);
    }
  }

  void take_header(std::size_t index) {
    const Record& header = rows_[index];
    header_width_ = header.width_with_empty;
    skip(index + 1);
    choose_columns(header);
    doubt(header, {header[layout_.source_column], header[layout_.target_column]}, true);
  }

  void skip_header() {
    const std::size_t width = common_width(rows_).width;
    const auto is_shaped_like_edge = [&](const Record& row) {
      return row.width() > 1 && row.width_with_empty == width;
    };
    u32 edge_shaped_above = 0;
    for (std::size_t i = 0; i < std::min(rows_.size(), most_title_rows) && edge_shaped_above < 2; ++i) {
      if (rows_[i].has_numbers()) break;
      // A title such as "Flights from Rome to Oslo" has the words too, but not the width.
      const bool fits =
          i + 1 == rows_.size() || rows_[i].width_with_empty <= width || layout_.separator != blanks;
      if (fits && named_columns(rows_[i]) && (i + 1 == rows_.size() || !named_columns(rows_[i + 1])))
        return take_header(i);
      if (edge_shaped_above == 0 && heads_figures(rows_.subspan(i))) return take_header(i);
      if (is_shaped_like_edge(rows_[i])) ++edge_shaped_above;
    }
    if (skip_words_above_numbers(is_shaped_like_edge)) return;

    const auto is_title = [](const Record& row) {
      return row.width() == 1 && !row.has_open_quote && !is_figure(row[0].substr(0, 1));
    };
    const std::size_t titles = std::ranges::find_if_not(rows_, is_title) - rows_.begin();
    if (titles < std::min(rows_.size(), most_title_rows)) {
      for (const Record& title : rows_.first(titles)) doubt(title, {title[0], ""}, true);
      skip(titles);
    }
    if (options_.header == true && !rows_.empty()) take_header(0);
  }

  // Rows of words above rows of numbers are titles and a header, unless two of them look like edges.
  template <class Predicate>
  bool skip_words_above_numbers(const Predicate& is_shaped_like_edge) {
    const auto has_numbers = [](const Record& row) { return row.has_numbers(); };
    const std::size_t count = std::ranges::find_if(rows_, has_numbers) - rows_.begin();
    if (options_.names || count == 0 || count == rows_.size() || count > most_title_rows) return false;
    const Records above = rows_.first(count);
    const Records below = rows_.subspan(count);
    const auto could_be_edge = [&](const Record& row) {
      const std::string_view text = row.line->text;
      const bool has_other_separator =
          text.find_first_of("0123456789") != std::string_view::npos &&
          text.find_first_not_of("0123456789 \t\r,;|\"") == std::string_view::npos;
      return has_other_separator || is_figure(row[0]) || (is_shaped_like_edge(row) && is_figure(row[1]));
    };
    if (2 * static_cast<std::size_t>(std::ranges::count_if(below, has_numbers)) <= below.size()) return false;
    const bool is_numbered_header = options_.header == true && count == 1;
    if (!is_numbered_header && (std::ranges::any_of(above, could_be_edge) ||
                                std::ranges::count_if(above, is_shaped_like_edge) > 1)) {
      if (!std::ranges::all_of(below, has_numbers)) return false;
      throw Error(
          codes::ambiguous_graph_file, "the ids below are numbers, but this line is no pair of numbers",
          "correct or remove it; or give `--header` if it is a header, or `--names` if ids may be any text.",
          start_.locate(*above.front().line));
    }
    skip(count);
    return true;
  }

  bool ids_are_names() const {
    const auto is_padded = [](std::string_view id) { return has_leading_zero(id) && whole_number(id); };
    const auto has_padded_id = [&](const Record& row) {
      return is_padded(row[layout_.source_column]) || is_padded(row[layout_.target_column]);
    };
    const auto has_numbers = [&](const Record& row) {
      return row.has_numbers(layout_.source_column, layout_.target_column);
    };
    if (rows_.empty()) return true;  // What looks like comments may be edges, as in `%1 %2`.
    // A few ids that are no numbers are more likely mistakes, and are reported as such.
    const std::size_t numeric = std::ranges::count_if(rows_, has_numbers);
    return std::ranges::any_of(rows_, has_padded_id) ||
           (!has_numbers(rows_.front()) && 2 * numeric <= rows_.size());
  }

  void doubt_first_edge() {
    if (rows_.size() < 2 || layout_.separator == blanks) return;
    const Record& first = rows_.front();
    const auto repeats_label = [&](const Record& row) { return !first[2].empty() && row[2] == first[2]; };
    if (std::ranges::any_of(first.fields, is_figure) || std::ranges::any_of(rows_.subspan(1), repeats_label))
      return;
    doubt(first, {first[0], first[1]}, false);
  }

  const FileStart& start_;
  const GraphFileOptions& options_;
  Layout layout_;
  std::vector<Record> all_rows_;
  Records rows_;  // Those not skipped yet.
  std::size_t header_width_ = 0;
  bool has_named_columns_ = false;
  std::optional<Columns> given_;
};

}  // namespace

Layout detect_table_layout(const FileStart& start, const GraphFileOptions& options) {
  return TableReader(start, options).read();
}

}  // namespace lockstep::formats
