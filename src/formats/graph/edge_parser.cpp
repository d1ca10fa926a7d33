#include "formats/graph/edge_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "formats/number.h"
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

EdgeParser::EdgeParser(const Layout& layout, NameCollector& names, NameCollector* labels)
    : layout_(layout),
      names_(names),
      labels_(labels),
      has_plain_edges_(!layout.has_names && labels == nullptr && layout.format != GraphFormat::Metis &&
                       layout.source_column == (layout.edge_letter != 0 ? 1 : 0) &&
                       layout.target_column == layout.source_column + 1) {}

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
    if (is_comment(trim(line_))) {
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
  }
  if (labels_ != nullptr) stretch_.labels = labels_->add(label_names_);
  return std::move(stretch_);
}

// Nearly all lines of a large file are two numbers and one separator. Stops at the first that is not.
void EdgeParser::parse_plain_edges(std::string_view& text) {
  const char separator = layout_.separator;
  const char other_separator = separator == blanks ? '\t' : separator;
  const char letter = layout_.edge_letter;
  const u64 least = layout_.announced ? 1 : 0;
  const u64 count = layout_.announced ? layout_.announced->nodes : ~u64{0};
  const std::size_t edges_before = sources_.size();
  const char* const end = text.data() + text.size();
  const char* line = text.data();
  while (line != end) {
    if (letter != 0 && (line[0] != letter || line[1] != ' ')) break;
    u64 source = 0;
    u64 target = 0;
    const char* at = read_id(letter != 0 ? line + 2 : line, source);
    if (at == nullptr || (*at != separator && *at != other_separator)) break;
    at = read_id(at + 1, target);
    if (at == nullptr || source - least >= count || target - least >= count) break;
    if (*at != '\n') {
      if (*at != separator && *at != other_separator && *at != '\r') break;
      while (*at != '\n' && *at != '\r' && *at != '"') ++at;
      if (*at == '\r') ++at;
      if (*at != '\n') break;
    }
    sources_.push_back(source);
    targets_.push_back(target);
    line = at + 1;
  }
  stretch_.lines += sources_.size() - edges_before;
  text = {line, end};
}

void EdgeParser::parse_edge() {
  if (!fields_.split(line_, layout_.separator)) {
    fail("a quoted field does not end at a separator on this line",
         "close the quote, write a quote within it as `\"\"`, and keep each edge on one line.");
  }
  if (fields_.size() == 0) return;
  if (fields_.size() < layout_.least_fields || fields_[layout_.source_column].empty() ||
      fields_[layout_.target_column].empty()) {
    fail("this line lacks a source or a target",
         fmt::format("separate them by {}, as in the other lines; start a comment with `#`; {}",
                     layout_.separator == blanks ? "blanks"
                     : layout_.separator == '\t' ? "a tab"
                                                 : in_quotes({&layout_.separator, 1}),
                     other_format));
  }
  if (fields_.size() > layout_.most_fields) {
    fail(
        fmt::format("this line has {} fields, where the others have {}", fields_.size(), layout_.most_fields),
        fmt::format("put double quotes around a name that holds the separator; start a title with `#`; {}",
                    other_format));
  }
  sources_.push_back(parse_end(fields_[layout_.source_column]));
  targets_.push_back(parse_end(fields_[layout_.target_column]));
  if (labels_ != nullptr) add_label(fields_[layout_.label_column]);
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

// Among names, `#cats,#dogs` may well be an edge.
void EdgeParser::check_comment() {
  const std::string_view line = trim(line_);
  if (is_failed_cell(line))
    fail("this line starts with a spreadsheet's error in place of a node", "fill it in, or remove the line.");
  if (!layout_.has_names || line.size() < 2 || is_blank(line[1]) || line[1] == line[0]) return;
  if (!fields_.split(line, layout_.separator) || fields_.size() < 2 || fields_.size() > layout_.most_fields)
    return;
  fail("this line may be a comment or an edge",
       fmt::format("put a space after the `{}` of a comment, or double quotes around a name.", line[0]));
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
  if (field.empty())
    fail("this edge has no label", "give every edge a third column, or leave out `--labels`.");
  label_names_.push_back(field);
}

void EdgeParser::fail(std::string message, std::string fix) const {
  throw BadLine{stretch_.lines, std::string(line_.substr(0, 1000)), std::move(message), std::move(fix)};
}

}  // namespace lockstep::formats
