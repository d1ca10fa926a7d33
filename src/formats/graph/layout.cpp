// Tells the formats apart, and reads the headers of those that have one.
#include "formats/graph/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/graph/codes.h"
#include "formats/graph/foreign_formats.h"
#include "library/graph/codes.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t sampled_rows = 1000;  // Comments and blank lines come on top.
constexpr std::size_t sampled_lines = 200'000;
constexpr std::size_t sampled_line_bytes = 64 << 10;

FileStart sample(const std::string& path, std::string_view text, bool is_whole_file, bool has_comments) {
  if (text.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw Error(codes::graph_not_text,
                fmt::format("`{}` has zero bytes: it is binary, UTF-16 or an archive", path),
                "give the graph as UTF-8 text, which may be gzipped.");
  }
  FileStart start{.path = path};
  for (std::size_t rows = 0; !text.empty() && rows < sampled_rows && start.lines.size() < sampled_lines;) {
    start.lines.push_back({take_line(text).substr(0, sampled_line_bytes), start.lines.size() + 1});
    is_whole_file = is_whole_file && start.lines.back().text.size() < sampled_line_bytes;
    const std::string_view line = trim(start.lines.back().text);
    if (!line.empty() && !(has_comments && is_comment(line)) && !line.starts_with("c ")) ++rows;
  }
  start.is_whole_file = is_whole_file && text.empty();
  return start;
}

std::vector<std::string> words_of(std::string_view line) {
  Fields fields;
  fields.split(line, blanks);
  std::vector<std::string> words(fields.size());
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = lower_case(fields[i]);
  return words;
}

bool is_digits(std::string_view word) {
  return word.find_first_not_of("0123456789") == std::string_view::npos;
}

// The first line after line `number` that is neither blank nor a comment.
const Line* row_after(const FileStart& start, u64 number) {
  for (const Line& line : std::span(start.lines).subspan(number)) {
    if (!trim(line.text).empty() && !is_comment(trim(line.text))) return &line;
  }
  return nullptr;
}

Error bad_header(const FileStart& start, const Line* line, std::string message, std::string_view expected) {
  return {codes::bad_graph_header, std::move(message),
          fmt::format("write {}, or name the file's format with `--format`.", expected),
          line != nullptr ? start.locate(*line) : SourceLocation{.file = start.path}};
}

// Refuses a claim past the limits before anything is allocated for it.
void announce(Layout& layout, const FileStart& start, const Line& line, std::string_view nodes,
              std::string_view edges) {
  const u64 node_count = whole_number(nodes).value_or(~u64{0});
  const u64 edge_count = whole_number(edges).value_or(~u64{0});
  if (node_count > limits::graph_nodes || edge_count > limits::graph_size) {
    throw Error(
        codes::graph_too_large,
        fmt::format("the header announces {} nodes and {} edges", nodes.substr(0, 40), edges.substr(0, 40)),
        fmt::format("correct it; a graph has at most {} nodes and {} edges.", limits::graph_nodes,
                    limits::graph_size),
        start.locate(line));
  }
  layout.announced = {node_count, edge_count, start.locate(line)};
  layout.skipped_lines = line.number;
}

const Line* matrix_market_banner(const FileStart& start) {
  const auto banner = std::ranges::find_if(start.lines, [](const Line& line) {
    const std::string text = lower_case(trim(line.text).substr(0, 16));
    return text.starts_with("%%matrixmarket") || text.starts_with("%matrixmarket");
  });
  return banner == start.lines.end() ? nullptr : &*banner;
}

Layout matrix_market_layout(const FileStart& start, bool reads_weights) {
  constexpr std::string_view example =
      "a first line such as `%%MatrixMarket matrix coordinate pattern general`";
  const Line* banner = matrix_market_banner(start);
  if (banner == nullptr) throw bad_header(start, nullptr, "the Matrix Market banner is missing", example);
  const std::vector<std::string> words = words_of(banner->text);
  if (words.size() < 5 || words[1] != "matrix" || words[2] != "coordinate") {
    throw bad_header(start, banner, "only a sparse (`coordinate`) matrix is a graph", example);
  }
  Layout layout{.format = GraphFormat::MatrixMarket};
  layout.is_undirected = words[4] == "symmetric" || words[4] == "skew-symmetric" || words[4] == "hermitian";
  if (!layout.is_undirected && words[4] != "general") {
    throw bad_header(start, banner, fmt::format("{} is no kind of symmetry", in_quotes(words[4])), example);
  }
  if (reads_weights && (words[3] == "pattern" || words[3] == "complex" || words[4] == "skew-symmetric")) {
    throw Error(
        codes::bad_weight,
        fmt::format("a `{}` matrix has no weights of 0 or more", words[words[4] == "skew-symmetric" ? 4 : 3]),
        "give a `real` or `integer` one, or read it without weights.", start.locate(*banner));
  }

  const Line* size_line = row_after(start, banner->number);
  const std::vector<std::string> sizes = words_of(size_line != nullptr ? size_line->text : "");
  if (sizes.size() != 3 || !std::ranges::all_of(sizes, is_digits)) {
    throw bad_header(start, size_line, "the matrix's size is missing",
                     "`ROWS COLUMNS ENTRIES` below the banner");
  }
  announce(layout, start, *size_line, sizes[0], sizes[2]);
  if (whole_number(sizes[1]) != layout.announced->nodes) {
    throw Error(codes::bad_graph_header,
                "the matrix is not square, so its rows and columns are not the same nodes",
                "if they are, give the larger count for both.", start.locate(*size_line));
  }
  return layout;
}

const Line* dimacs_problem(const FileStart& start) {
  u32 other_lines = 0;  // A title may stand above.
  for (const Line& line : start.lines) {
    const std::vector<std::string> words = words_of(line.text);
    if (words.empty() || words[0] == "c" || is_comment(words[0])) continue;
    if (words.size() == 4 && words[0] == "p" && is_digits(words[2]) && is_digits(words[3])) return &line;
    if (words[0].size() == 1 || ++other_lines > 3) break;
  }
  return nullptr;
}

Layout dimacs_layout(const FileStart& start) {
  const Line* problem = dimacs_problem(start);
  if (problem == nullptr) {
    throw bad_header(start, nullptr, "the DIMACS problem line is missing",
                     "`p sp NODES EDGES` above the edges");
  }
  const std::vector<std::string> words = words_of(problem->text);
  const bool is_undirected = words[1].starts_with("edge") || words[1] == "col";
  Layout layout{.format = GraphFormat::Dimacs,
                .is_undirected = is_undirected,
                .source_column = 1,
                .target_column = 2,
                .label_column = 3,
                .weight_column = 3,
                .least_fields = 3,
                .edge_letter = is_undirected ? 'e' : 'a'};
  announce(layout, start, *problem, words[2], words[3]);
  return layout;
}

// `NODES EDGES [FLAGS [WEIGHTS]]`, where the three digits of FLAGS ask for sizes, node weights and edge
// weights.
bool is_metis_header(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.size() > 4 || !std::ranges::all_of(words, is_digits)) return false;
  return words.size() == 2 || (words[2].size() <= 3 && words[2].find_first_not_of("01") == std::string::npos);
}

Layout metis_layout(const FileStart& start) {
  const Line* header = row_after(start, 0);
  const std::vector<std::string> words = words_of(header != nullptr ? header->text : "");
  if (!is_metis_header(words)) {
    throw bad_header(start, header, "this is no METIS header", "`NODES EDGES [FLAGS [WEIGHTS]]` first");
  }
  const u64 flags = words.size() > 2 ? whole_number(words[2]).value_or(0) : 0;
  const u64 weights = words.size() > 3 ? std::min<u64>(whole_number(words[3]).value_or(0), 1 << 20) : 1;
  Layout layout{.format = GraphFormat::Metis,
                .is_undirected = true,
                .node_fields = static_cast<u32>(flags / 100 + flags / 10 % 10 * weights),
                .fields_per_neighbour = static_cast<u32>(1 + flags % 10)};
  announce(layout, start, *header, words[0], words[1]);
  return layout;
}

// METIS has no signature, and its lines can pass for edges with further columns.
bool looks_like_metis(const FileStart& start) {
  const Line* header = row_after(start, 0);
  const std::vector<std::string> counts = words_of(header != nullptr ? header->text : "");
  if (!is_metis_header(counts) || counts[0].size() > 9 || counts[1].size() > 9) return false;
  const Layout layout = metis_layout(start);

  std::set<std::size_t> widths;
  std::set<std::pair<u64, u64>> arcs;
  u64 neighbours = 0;
  u64 node = 0;
  for (const Line& line : std::span(start.lines).subspan(header->number)) {
    if (is_comment(trim(line.text))) continue;
    const std::vector<std::string> words = words_of(line.text);
    ++node;
    if (words.empty()) continue;
    widths.insert(words.size());
    for (std::size_t i = layout.node_fields; i < words.size();
         i += layout.fields_per_neighbour, ++neighbours) {
      const u64 neighbour = whole_number(words[i]).value_or(0);
      if (neighbour == 0 || neighbour == node || std::max(neighbour, node) > layout.announced->nodes)
        return false;
      arcs.emplace(node, neighbour);
    }
  }
  if (start.is_whole_file) {
    if (neighbours == 0 || neighbours != 2 * layout.announced->edges || node < layout.announced->nodes)
      return false;
  } else if (widths.size() <= 2) {
    // Rows of one width are a grid's or a ring's if those in the sample list each other.
    std::erase_if(arcs, [&](const auto& arc) { return arc.second > node; });
    const auto is_mutual = [&](const auto& arc) { return arcs.contains({arc.second, arc.first}); };
    if (arcs.empty() || !std::ranges::all_of(arcs, is_mutual)) return false;
  }
  if (widths != std::set{counts.size()}) return true;
  throw Error(codes::ambiguous_graph_file, "this line may be an edge, or the header of a METIS file",
              "give `--format metis`, or `--format edges --no-header` if it is an edge.",
              start.locate(*header));
}

GraphFormat detect_format(const FileStart& start, const GraphFileOptions& options) {
  if (matrix_market_banner(start) != nullptr) return GraphFormat::MatrixMarket;
  refuse_foreign_text(start);
  if (dimacs_problem(start) != nullptr) return GraphFormat::Dimacs;
  const std::string ending = ending_of(start.path);
  if (options.columns.empty()) refuse_foreign_ending(start.path, ending);
  if (ending == ".mtx") return GraphFormat::MatrixMarket;
  if (ending == ".gr") return GraphFormat::Dimacs;
  if (ending == ".graph" || ending == ".metis" || looks_like_metis(start)) return GraphFormat::Metis;
  return GraphFormat::Detect;
}

// SNAP and KONECT say in the comments above a table whether its edges have a direction, and how many there
// are.
void read_comments(Layout& layout, const FileStart& start, const GraphFileOptions& options) {
  std::vector<std::string> first;
  u32 comments = 0;
  for (const Line& line : start.lines) {
    const std::string_view text = trim(line.text);
    if (!layout.first_row.empty() && line.text == layout.first_row) break;
    if (!is_comment(text)) continue;
    std::string spaced(text.substr(1));
    std::ranges::replace_if(spaced, [](char c) { return c == ':' || c == ';'; }, ' ');
    std::vector<std::string> words = words_of(spaced);
    words.resize(5);
    if (++comments == 1) first = {text[0] + words[0], words[1]};
    if (comments == 1 && first[0] == "%bip" && options.format == GraphFormat::Detect) {
      throw Error(codes::ambiguous_graph_file,
                  "the graph is bipartite, so one id names a different node in each column",
                  "give the two sides different ids, or give `--format edges` if they have them already.",
                  start.locate(line));
    }
    const auto declare = [&](std::optional<u64> nodes, std::optional<u64> edges) {
      if (nodes && edges && !options.ignore_counts) layout.declared = {*nodes, *edges, start.locate(line)};
    };
    if (words[0] == "nodes" && words[2] == "edges") {
      if (words[1].ends_with(',')) words[1].pop_back();
      declare(whole_number(words[1]), whole_number(words[3]));
    } else if (comments == 2 && (first[0] == "%sym" || first[0] == "%asym")) {
      declare(whole_number(words[1]), whole_number(words[0]));
    }
  }
  layout.is_undirected =
      comments != 0 && (first[0] == "%sym" || (first[0] == "#undirected" && first[1].starts_with("graph")));
}

}  // namespace

Layout detect_layout(const std::string& path, std::string_view text, bool is_whole_file,
                     const GraphFileOptions& options) {
  const FileStart start = sample(path, text, is_whole_file, options.comments != false);
  const GraphFormat format =
      options.format == GraphFormat::Detect ? detect_format(start, options) : options.format;
  const bool is_table =
      format != GraphFormat::MatrixMarket && format != GraphFormat::Dimacs && format != GraphFormat::Metis;
  if (!is_table && !(options.columns.empty() && options.label_from.empty() && options.weight_from.empty())) {
    throw Error(codes::bad_columns, "only the columns of an edge list can be chosen",
                "leave out the choice of columns, or give `--format edges` if this is one.", {.file = path});
  }
  if (format == GraphFormat::MatrixMarket) return matrix_market_layout(start, options.weights);
  if (format == GraphFormat::Dimacs) return dimacs_layout(start);
  if (format == GraphFormat::Metis) return metis_layout(start);
  Layout layout = detect_table_layout(start, options);
  if (layout.dialect.has_comments) read_comments(layout, start, options);
  return layout;
}

}  // namespace lockstep::formats
