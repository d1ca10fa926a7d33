#include "formats/graph/foreign_formats.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "formats/graph/codes.h"
#include "formats/graph/table_rows.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view save_as_utf8 = "save it as UTF-8.";
constexpr std::string_view unpack = "unpack it first; only gzip is read directly.";
constexpr std::string_view export_csv = "export it as CSV.";

struct BinaryFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view fix;
  std::size_t offset = 0;
};

constexpr BinaryFormat binary_formats[] = {
    {"\xFF\xFE\0\0"sv, "UTF-32 text", save_as_utf8},
    {"\0\0\xFE\xFF"sv, "UTF-32 text", save_as_utf8},
    {"\xFF\xFE", "UTF-16 text", save_as_utf8},
    {"\xFE\xFF", "UTF-16 text", save_as_utf8},
    {"PK\x03\x04", "a zip archive, or a spreadsheet such as xlsx", "unpack it, or export it as CSV."},
    {"\xD0\xCF\x11\xE0", "an xls spreadsheet", export_csv},
    {"PAR1\x15", "a Parquet file", export_csv},
    {"ARROW1\0"sv, "an Arrow or Feather file", export_csv},
    {"\x93NUMPY", "a NumPy array", "export it as CSV, or in Python use `Graph.from_edges`."},
    {"\x89HDF", "an HDF5 file", export_csv},
    {"SQLite format 3\0"sv, "an SQLite database", export_csv},
    {"MATLAB 5.0 MAT", "a MATLAB file", export_csv},
    {"X\n\0\0"sv, "an R object", export_csv},
    {"RDX3\nX\n", "an R workspace", export_csv},
    {"\x80\x04\x95", "a Python pickle", export_csv},
    {"\x80\x05\x95", "a Python pickle", export_csv},
    {"1AY&SY", "compressed with bzip2", unpack, 4},
    {"\xFD\x37zXZ", "compressed with xz", unpack},
    {"\x5D\0\0"sv, "compressed with lzma", unpack},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", unpack},
    {"\x04\x22\x4D\x18", "compressed with lz4", unpack},
    {"LZIP\x01", "compressed with lzip", unpack},
    {"\x1F\x9D", "compressed with compress", unpack},
    {"\x1F\x8B", "compressed with gzip twice", "unpack it once."},
    {"7z\xBC\xAF", "a 7z archive", unpack},
    {"Rar!\x1A", "a RAR archive", unpack},
    {"ustar\0"sv, "a tar archive", unpack, 257},
    {"ustar  \0"sv, "a tar archive", unpack, 257},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with `git lfs pull`."},
};

struct TextFormat {
  std::string_view name;
  /// Separated by spaces.
  std::string_view endings;
  /// Globs for the first rows, in lower case and with one space for each run of blanks or line ends.
  std::vector<const char*> openings;
};

std::vector<TextFormat> text_formats() {
  return {
      {"Pajek", " .paj ", {"\\*vertices [0-9]*", "\\*network *"}},
      {"PACE",
       "",
       {"p tw [0-9]*", "p tww [0-9]*", "p td [0-9]*", "p tdp [0-9]*", "p cep [0-9]*", "p ds [0-9]*",
        "p hs [0-9]*", "p ocr [0-9]*"}},
      {"DIMACS CNF", " .cnf ", {"p cnf [0-9]*", "p wcnf [0-9]*"}},
      {"GEXF", " .gexf ", {"<gexf*", "<[?!]*<gexf*"}},
      {"HTML", " .html ", {"<!doctype html*", "<html[ >]*"}},
      {"XML", " .xml .xgmml .owl .rdf ", {"<\\?xml*"}},
      {"GML", " .gml ", {"graph \\[*", "graph\\[*", "creator *graph \\[*"}},
      {"VCG", " .vcg ", {"graph: {*"}},
      {"Mermaid", " .mmd ", {"graph *-->*", "flowchart *-->*"}},
      {"JSON",
       " .json .jsonl .ndjson .cyjs ",
       {"{\"*", "{ \"*", "\\[{*", "\\[ [[{]*", "\\[\\[[\"0-9]*", "\\[[\"0-9]*,*] \\[*"}},
      {"GDF", " .gdf ", {"nodedef>*", "edgedef>*"}},
      {"UCINET DL", " .dl ", {"dl n=*", "dl n =*", "dl nr=*"}},
      {"LEDA", " .gw .lgr ", {"leda.graph *"}},
      {"Tulip", " .tlp ", {"(tlp *"}},
      {"Turtle", " .ttl ", {"@prefix *<*", "@base <*"}},
      {"graph6", " .g6 .s6 .d6 ", {">>*6<<*"}},
      {"SIF", " .sif ", {}},
      {"TGF", " .tgf ", {}},
      {"LGL", " .lgl ", {}},
      {"adjacency list", " .adjlist ", {}},
  };
}

/// The first rows that are no comments, as the globs of `TextFormat` see them.
struct Opening {
  const Line* first;
  std::string text;

  bool matches(const std::vector<const char*>& globs) const {
    return std::ranges::any_of(globs, [&](const char* glob) { return fnmatch(glob, text.c_str(), 0) == 0; });
  }
};

Opening opening_of(std::span<const Line> lines) {
  constexpr std::size_t opening_bytes = 1000;
  const Line* first = nullptr;
  std::string opening;
  bool is_in_comment = false;
  for (const Line& line : lines) {
    const std::string_view text = trim(line.text);
    const bool is_skipped = is_in_comment || text.starts_with("/*");
    is_in_comment = is_skipped && text.find("*/") == std::string_view::npos;
    if (is_skipped || text.empty() || is_comment(text) || text.starts_with("//") || text == "c" ||
        text.starts_with("c "))
      continue;
    if (first == nullptr) first = &line;
    for (const char c : lower_case(text.substr(0, opening_bytes)) + ' ') {
      if (!is_blank(c) || !opening.ends_with(' ')) opening += is_blank(c) ? ' ' : c;
    }
    if (opening.size() >= opening_bytes) break;
  }
  return {first, opening};
}

Error foreign(std::string_view name, SourceLocation location) {
  return {codes::foreign_graph_format, fmt::format("the {} format is not read", name),
          name == "SIF" ? "give `--columns 1,3` if each line has one target, or else export it as CSV."
                        : "export it as CSV, or in Python read it with NetworkX; if it is a table after all, "
                          "name its format with `--format`.",
          std::move(location)};
}

// NetworkX writes `NODE DEGREE`, and below it a line with a dictionary for each neighbour.
void refuse_multiline_adjacency_list(const FileStart& start) {
  const std::vector<Row> rows = split_rows(start.lines, {});
  const auto node = std::ranges::adjacent_find(rows, [](const Row& row, const Row& below) {
    return row.fields.size() == 2 && whole_number(row[1]) && starts_dictionary(below[1]);
  });
  if (node != rows.end()) throw foreign("multiline adjacency list", start.locate(*node->line));
}

}  // namespace

void refuse_binary_formats(InputStream& input) {
  const std::string_view start = input.peek(512);
  for (const BinaryFormat& format : binary_formats) {
    if (format.offset > start.size() || !start.substr(format.offset).starts_with(format.signature)) continue;
    throw Error(codes::graph_not_text, fmt::format("{} is {}", in_quotes(input.path()), format.name),
                std::string(format.fix));
  }
}

void refuse_foreign_text(const FileStart& start) {
  const Opening opening = opening_of(start.lines);
  for (const TextFormat& format : text_formats()) {
    if (opening.matches(format.openings)) throw foreign(format.name, start.locate(*opening.first));
  }
  refuse_multiline_adjacency_list(start);
}

std::string ending_of(const std::string& path) {
  const std::filesystem::path name = lower_case(path);
  return (name.extension() == ".gz" ? name.stem() : name).extension();
}

GraphFormat detect_markup(InputStream& input, bool goes_by_ending) {
  std::string_view text = input.peek(64 << 10);
  std::vector<Line> lines;
  for (std::string_view rest = text; !rest.empty();) lines.push_back({take_line(rest)});
  const Opening opening = opening_of(lines);
  if (opening.matches({"<graphml[ >]*"}) ||
      (opening.matches({"<[?!]*"}) && text.find("<graphml") != text.npos))
    return GraphFormat::GraphMl;
  if (opening.matches({"digraph{*", "digraph *{*", "digraph\"*{*", "graph{*", "graph *{ *", "graph *{*--*",
                       "strict *graph*{*"}))
    return GraphFormat::Dot;
  const std::string ending = goes_by_ending ? ending_of(input.path()) : "";
  if (ending == ".dot" || ending == ".gv") return GraphFormat::Dot;
  return ending == ".graphml" ? GraphFormat::GraphMl : GraphFormat::Detect;
}

void refuse_foreign_ending(const std::string& path, std::string_view ending) {
  for (const TextFormat& format : text_formats()) {
    if (format.endings.find(fmt::format(" {} ", ending)) != std::string_view::npos)
      throw foreign(format.name, {.file = path});
  }
}

}  // namespace lockstep::formats
