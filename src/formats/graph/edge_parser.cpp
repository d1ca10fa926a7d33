#include "formats/graph/edge_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "formats/graph/weights.h"
#include "formats/number.h"
#include "library/graph/codes.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

constexpr std::string_view other_format = "or name the file's format with `--format`.";

// Reads a number of up to 19 digits with no leading zero, the first eight at once. Gives null for all else.
inline const char* read_id(const char* at, u64& value) {
  constexpr u64 each_byte = 0x0101010101010101;
  u64 bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  bytes ^= '0' * each_byte;
  const u64 others = ((bytes + (0x80 - 10) * each_byte) | bytes) & (0x80 * each_byte);
  const int digits = std::countr_zero(others) / 8;
  if (digits == 0 || (*at == '0' && digits > 1)) return nullptr;

  // Neighbouring digits join into pairs, fours and eights.
  bytes <<= 64 - 8 * digits;
  bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FF;
  bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFF;
  value = (bytes * 10000 + (bytes >> 32)) & 0xFFFFFFFF;
  if (digits < 8) return at + digits;

  const char* end = at + 8;
  for (; *end >= '0' && *end <= '9'; ++end) value = value * 10 + (*end - '0');
  return end - at <= 19 ? end : nullptr;
}

}  // namespace

EdgeParser::EdgeParser(const Layout& layout, const GraphFileOptions& options, NameCollector& names,
                       NameCollector* labels)
    : layout_(layout),
      names_(names),
      labels_(labels),
      needs_labels_(options.labels),
      reads_weights_(options.weights),
      has_plain_edges_(!layout.has_names && labels == nullptr && !reads_weights_ &&
                       layout.format != GraphFormat::Metis && !layout.direction_column &&
                       layout.source_column <= 1 && layout.target_column == layout.source_column + 1) {}

Stretch EdgeParser::parse(std::string_view text) {
  stretch_ = {};
  sources_.clear();
  targets_.clear();
  end_names_.clear();
  label_names_.clear();
  while (true) {
    if (has_plain_edges_) parse_plain_edges(text);
    if (text.empty()) break;
    line_ = take_line(text);
    if (line_.find('\r') < line_.find_last_not_of(" \t")) {
      fail("this line holds a carriage return", "save the file with one kind of line ending.");
    }
    if (layout_.dialect.has_comments && is_comment(trim(line_))) {
      check_comment();
    } else if (layout_.format == GraphFormat::Metis) {
      parse_metis_row();
    } else if (layout_.edge_letter == 0 || is_dimacs_edge()) {
      parse_edge();
    }
    ++stretch_.lines;
  }

  u64 largest = 0;
  for (std::size_t i = 0; i < sources_.size(); ++i) largest = std::max({largest, sources_[i], targets_[i]});
  stretch_.largest_end = largest;
  const auto keep = [this](auto& ends) {
    ends.reserve(2 * sources_.size());
    ends.insert(ends.end(), sources_.begin(), sources_.end());
    ends.insert(ends.end(), targets_.begin(), targets_.end());
  };
  largest >> 32 == 0 ? keep(stretch_.ends) : keep(stretch_.wide_ends);
  if (layout_.has_names) {
    const std::vector<u32> tickets = names_.add(end_names_);
    for (u32& end : stretch_.ends) end = tickets[end];
    for (u32& end : stretch_.quoted_ends) end = tickets[end];
  }
  if (labels_ != nullptr) stretch_.labels = labels_->add(label_names_);
  return std::move(stretch_);
}

// Nearly all lines of a large file start with two numbers, perhaps after a letter or a row number. Stops at
// the first that does not, or that may have too few or too many fields.
void EdgeParser::parse_plain_edges(std::string_view& text) {
  const char separator = layout_.dialect.separator;
  const char other_separator = separator == blanks ? '\t' : separator;
  const char letter = layout_.edge_letter;
  const bool has_prefix = layout_.source_column == 1;
  const bool may_end_at_target =
      layout_.least_fields <= layout_.target_column + 1 && layout_.target_column < layout_.most_fields;
  const u64 least = layout_.announced ? 1 : 0;
  const u64 count = layout_.announced ? layout_.announced->nodes : ~u64{0};
  const std::size_t edges_before = sources_.size();
  const char* const end = text.data() + text.size();
  const char* line = text.data();
  while (line != end) {
    u64 source = 0;
    u64 target = 0;
    const char* at = line;
    if (has_prefix) {
      at = letter == 0 ? read_id(line, source) : *line == letter ? line + 1 : nullptr;
      if (at == nullptr || *at != separator) break;
      ++at;
    }
    at = read_id(at, source);
    if (at == nullptr || (*at != separator && *at != other_separator)) break;
    at = read_id(at + 1, target);
    if (at == nullptr || source - least >= count || target - least >= count) break;
    if (*at != '\n' || !may_end_at_target) {
      if (*at != separator && *at != other_separator && *at != '\r') break;
      std::size_t fields = layout_.target_column + 1;
      while (*at != '\n' && *at != '\r' && *at != '"') {
        const bool separates = *at == separator || *at == other_separator;
        ++at;
        if (separates && (separator != blanks || static_cast<u8>(*at) > ' ')) ++fields;
        while (*at >= '-' && *at <= '9') ++at;  // Most of a weight.
      }
      if (*at == '\r') ++at;
      if (*at != '\n' || fields < layout_.least_fields || fields > layout_.most_fields) break;
    }
    sources_.push_back(source);
    targets_.push_back(target);
    line = at + 1;
  }
  stretch_.lines += sources_.size() - edges_before;
  text = {line, end};
}

bool EdgeParser::has_ends() const {
  return !fields_[layout_.source_column].empty() && !fields_[layout_.target_column].empty();
}

void EdgeParser::parse_edge() {
  if (!fields_.split(line_, layout_.dialect)) {
    fail("a quoted field does not end at a separator on this line",
         "close the quote, write a quote within it as `\"\"`, and keep each edge on one line; or give "
         "`--no-quotes` if quotes are part of the names.");
  }
  if (fields_.size() == 0) return;
  if (line_ == layout_.header_line && (layout_.has_names || !layout_.column_names.empty())) {
    doubt(layout_.source_column, SkippedAs::RepeatedHeader);
    return doubt(layout_.target_column, SkippedAs::RepeatedHeader);
  }
  if (!has_ends()) refuse_missing_end();
  if (layout_.doubts_comments && line_.find('#') != std::string_view::npos) check_end_comment();
  if (layout_.has_dictionaries && fields_.size() > 2 && !fields_[2].starts_with('{'))
    fail(std::string(late_dictionary), std::string(late_dictionary_fix));
  if (fields_.size_with_empty() < layout_.least_fields || fields_.size() > layout_.most_fields)
    refuse_width();
  if (layout_.direction_column) {
    const std::string_view direction = fields_[*layout_.direction_column];
    if (direction.size() == 10 && lower_case(direction) == "undirected")
      stretch_.undirected_edges.push_back(sources_.size());
  }
  sources_.push_back(parse_end(fields_[layout_.source_column]));
  targets_.push_back(parse_end(fields_[layout_.target_column]));
  if (layout_.doubts_quotes) {
    if (fields_.is_quoted(layout_.source_column)) stretch_.quoted_ends.push_back(sources_.back());
    if (fields_.is_quoted(layout_.target_column)) stretch_.quoted_ends.push_back(targets_.back());
  }
  if (labels_ != nullptr) add_label(fields_[layout_.label_column]);
  if (reads_weights_) add_weight(fields_[layout_.weight_column]);
}

void EdgeParser::refuse_missing_end() const {
  const char separator = layout_.dialect.separator;
  std::string fix =
      "fill it in, or remove the line. A node without edges can be written as an edge to itself.";
  if (fields_.size_with_empty() <= std::max(layout_.source_column, layout_.target_column)) {
    fix = fmt::format("separate them by {}, as in the other lines; remove the line if it is no edge; {}",
                      separator == blanks ? "blanks"
                      : separator == '\t' ? "a tab"
                                          : in_quotes({&separator, 1}),
                      other_format);
  }
  if (line_ == layout_.first_row && layout_.header_line.empty())
    fix += " If it is a header, give `--header`.";
  fail("this line lacks a source or a target", fix);
}

// Between blanks the comment is gone already. Between other separators a name may hold blanks and `#`.
void EdgeParser::check_end_comment() const {
  for (const u32 column :
       {layout_.source_column, layout_.target_column, needs_labels_ ? layout_.label_column : 0}) {
    if (column == 0 || fields_[column].find(end_comment_mark) == std::string_view::npos ||
        fields_.is_quoted(column))
      continue;
    fail("the `#` in this line may start a comment, or be part of a name",
         "give `--comments` if it starts a comment, or `--no-comments` if the file has none.");
  }
}

// Offers only the options that would read this line.
void EdgeParser::refuse_width() const {
  const bool is_wide = fields_.size() > layout_.most_fields;
  const bool has_header = !layout_.header_line.empty() && is_wide;
  const u32 source = layout_.source_column;
  const u32 target = layout_.target_column;
  std::string fix = "write one edge a line, as an adjacency list is not read";
  if (layout_.has_names)
    fix = "put double quotes around each name that holds the separator, and write one edge a line";
  if (fields_.size() <= layout_.most_fields_with_columns && !opens_bracket(fields_[source]) &&
      !opens_bracket(fields_[target])) {
    fix += fmt::format("; or give `--columns {},{}` if those are the source and the target", source + 1,
                       target + 1);
    if (has_header && line_ == layout_.first_row && fields_.size() == layout_.most_fields + 1 &&
        (layout_.has_names || numeric_id(fields_[target + 1])))
      fix += fmt::format(", or `--columns {},{}` if each row starts with its name", source + 2, target + 2);
  }
  if (reads_weights_ && is_wide && layout_.dialect.separator == ',')
    fix += "; or write the weights with a decimal point";
  if (layout_.header_line.empty() && line_ == layout_.first_row && !(is_wide && numeric_id(fields_[source])))
    fix += "; or give `--header` if this line is a title";
  fail(is_wide && has_header ? fmt::format("this line has more fields than the header: {} against {}",
                                           fields_.size(), layout_.most_fields)
                             : fmt::format("this line has {} fields, where most have {}",
                                           is_wide ? fields_.size() : fields_.size_with_empty(),
                                           is_wide ? layout_.most_fields : layout_.least_fields),
       fix + '.');
}

void EdgeParser::parse_metis_row() {
  const bool is_whole =
      fields_.split(line_, blanks) &&
      (fields_.size() == 0 || (fields_.size() >= layout_.node_fields &&
                               (fields_.size() - layout_.node_fields) % layout_.fields_per_neighbour == 0));
  if (!is_whole) {
    fail("this line does not have the weights that the METIS header announces",
         fmt::format("correct it or the header, {}", other_format));
  }
  for (std::size_t i = layout_.node_fields; i < fields_.size(); i += layout_.fields_per_neighbour) {
    sources_.push_back(stretch_.rows);
    targets_.push_back(parse_end(fields_[i]));
    if (labels_ != nullptr) add_label(layout_.fields_per_neighbour == 2 ? fields_[i + 1] : "");
    if (reads_weights_) add_weight(layout_.fields_per_neighbour == 2 ? fields_[i + 1] : "");
  }
  ++stretch_.rows;
}

bool EdgeParser::is_dimacs_edge() const {
  const std::string_view line = trim(line_);
  const std::string letter = lower_case(line.substr(0, line.find_first_of(" \t")));
  if (letter.empty() || letter == "c" || letter == "n") return false;
  if (letter.size() == 1 && letter[0] == layout_.edge_letter) return true;
  fail(fmt::format("a line of this DIMACS file starts with `{}`, `n` or `c`", layout_.edge_letter),
       fmt::format("correct or remove it, {}", other_format));
}

// A comment that has the fields of an edge may be one, as `#cats,#dogs` and `%1,%2` are. With a space after
// its mark it is more likely prose, and is doubted only if it names a node.
void EdgeParser::check_comment() {
  const std::string_view line = trim(line_);
  if (is_failed_cell(line))
    fail("this line starts with a spreadsheet's error in place of a node", "fill it in, or remove the line.");
  if (!layout_.doubts_comments || !fields_.split(line_, layout_.dialect) || !has_ends()) return;
  if (fields_.size_with_empty() < layout_.least_fields || fields_.size() > layout_.most_fields) return;
  if (!layout_.has_names &&
      !(numeric_id(fields_[layout_.source_column]) && numeric_id(fields_[layout_.target_column])))
    return;
  const bool is_between_blanks = layout_.dialect.separator == blanks;
  const std::string_view text = line.substr(std::min(line.find_first_not_of(line[0]), line.size()));
  if (!text.starts_with(' ') && !(is_between_blanks && text.starts_with('\t')))
    fail("this line may be a comment or an edge", std::string(comment_fix));
  doubt(layout_.source_column, SkippedAs::Comment);
  if (!is_between_blanks) doubt(layout_.target_column, SkippedAs::Comment);
}

void EdgeParser::doubt(u32 column, SkippedAs kind) {
  std::vector<DoubtfulLine>& lines = stretch_.doubtful_lines;
  if (!layout_.has_names || (!lines.empty() && lines.back().name == fields_[column])) return;
  lines.push_back({stretch_.lines, std::string(line_.substr(0, 1000)), std::string(fields_[column]), kind});
}

u64 EdgeParser::parse_end(std::string_view field) {
  if (layout_.has_names) {
    end_names_.push_back(field);
    return end_names_.size() - 1;
  }
  const std::optional<u64> id = numeric_id(field);
  if (layout_.announced) {
    if (id && *id >= 1 && *id <= layout_.announced->nodes) return *id;
    fail(fmt::format("{} is none of the nodes 1 to {} that the header announces", in_quotes(field),
                     layout_.announced->nodes),
         fmt::format("correct this line or the header, {}", other_format));
  }
  if (id && !has_leading_zero(field)) return *id;
  fail(fmt::format("the ids are whole numbers below 2^64, but {} {}", in_quotes(field),
                   id ? "has a leading zero" : "is not"),
       "correct it; or give `--names` if ids may be any text, or `--header` if the first row is a header.");
}

void EdgeParser::add_label(std::string_view field) {
  if (field.empty() && needs_labels_)
    fail("this edge has no label", fmt::format("give every edge one in column {}, name another column with "
                                               "`--columns`, or leave out `--labels`.",
                                               layout_.label_column + 1));
  label_names_.push_back(field);
}

void EdgeParser::add_weight(std::string_view field) {
  const std::optional<f64> weight = read_weight(field);
  if (!weight) {
    throw BadLine{stretch_.lines, std::string(line_.substr(0, 1000)), "this edge " + weight_fault(field),
                  std::string(weight_fix), &codes::bad_weight};
  }
  stretch_.weights.push_back(*weight);
}

void EdgeParser::fail(std::string message, std::string fix) const {
  throw BadLine{stretch_.lines, std::string(line_.substr(0, 1000)), std::move(message), std::move(fix)};
}

}  // namespace lockstep::formats
