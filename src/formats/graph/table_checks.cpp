#include "formats/graph/table_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/graph/codes.h"
#include "formats/graph/table_rows.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

// How many ends of edges this node is.
u64 uses_of(const GraphFile& file, std::optional<u32> node) {
  if (!node) return 0;
  const auto degree = [&](const Csr& rows) { return u64{rows.offsets[*node + 1]} - rows.offsets[*node]; };
  return degree(file.adjacency.outgoing()) +
         (file.adjacency.is_undirected() ? 0 : degree(file.adjacency.incoming()));
}

// Many small programs write `NODES EDGES` above the edges, where it passes for one.
bool are_counts(const std::vector<std::string>& fields, const GraphFile& file) {
  if (fields.size() > 3 || (fields.size() == 3 && fields[0] != fields[1])) return false;
  const u64 nodes = whole_number(fields.front()).value_or(0);
  const u64 edges = whole_number(fields.back()).value_or(0);
  if (edges + 1 != file.listed_edges || nodes < 3 || nodes > 2 * u64{file.nodes.size()}) return false;
  u32 largest = file.nodes.size() - 1;
  if (largest > 0 && whole_number(file.nodes[largest]) == edges && uses_of(file, largest) == 1) --largest;
  return whole_number(file.nodes[largest]) <= nodes;
}

// Words, or the numbers that pandas gives to columns without names.
bool could_name_columns(const std::vector<std::string>& fields, char separator) {
  const bool are_numbered = fields[0] == "0" && fields[1] == "1" && (fields.size() == 2 || fields[2] == "2");
  return std::ranges::none_of(fields, is_figure) || (are_numbered && separator == ',');
}

}  // namespace

void check_first_edge(const Layout& layout, const GraphFile& file) {
  if (!layout.first_edge) return;
  const auto& [fields, location] = *layout.first_edge;
  if (!layout.has_names && are_counts(fields, file)) {
    throw Error(codes::ambiguous_graph_file,
                "this row may be an edge, or the counts of the nodes and edges below",
                "give `--header` to skip it, or `--no-header` if it is an edge.", location);
  }
  const auto uses = [&](u32 column) { return uses_of(file, file.nodes.find(fields[column])); };
  if (!could_name_columns(fields, layout.dialect.separator) ||
      uses(layout.source_column) + uses(layout.target_column) > 2)
    return;
  const bool needs_columns =
      fields.size() > 2 && !is_figure(fields[0]) && layout.source_column == 0 && layout.target_column == 1;
  throw Error(
      codes::ambiguous_graph_file, "this row may be a header or an edge: no other row uses its names",
      needs_columns
          ? "give `--no-header`, or `--header --columns 1,2` with the columns of the source and the target."
          : "give `--no-header` or `--header`.",
      location);
}

void check_skipped_lines(std::span<const SkippedLine> lines, const Names& nodes) {
  // In the order of `SkippedAs`.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kinds = {{
      {"a title",
       "start it with `# ` if it is a title, or else write it as the other edges are and give "
       "`--no-header`."},
      {"a header", "give `--header` or `--no-header`."},
      {"the header again", "remove it, or put double quotes around its names if it is an edge."},
      {"a comment", comment_fix},
  }};
  for (const SkippedLine& line : lines) {
    if (nodes.are_numbers() || !nodes.find(line.name)) continue;
    const auto& [kind, fix] = kinds[static_cast<u8>(line.kind)];
    throw Error(codes::ambiguous_graph_file,
                fmt::format("this line may be {} or an edge, since {} is a node", kind, in_quotes(line.name)),
                std::string(fix), line.location);
  }
}

void check_quoted_names(std::span<const Stretch> stretches, const Names& nodes, const std::string& path) {
  if (std::ranges::all_of(stretches, [](const Stretch& stretch) { return stretch.quoted_ends.empty(); }))
    return;
  std::vector<u64> bare_uses(nodes.size());
  for (const Stretch& stretch : stretches) {
    for (const u32 node : stretch.ends) ++bare_uses[node];
    for (const u32 node : stretch.quoted_ends) --bare_uses[node];
  }
  for (const Stretch& stretch : stretches) {
    for (const u32 node : stretch.quoted_ends) {
      // A writer quotes a column of text and leaves a column of numbers bare.
      if (bare_uses[node] == 0 || numeric_id(nodes[node])) continue;
      throw Error(
          codes::ambiguous_graph_file,
          fmt::format("the name {} occurs both with and without double quotes", in_quotes(nodes[node])),
          "give `--quotes` if those are one node, or `--no-quotes` if they are two.", {.file = path});
    }
  }
}

// Nodes without edges are declared but never seen. Some of SNAP's files list each declared edge both ways.
void check_declared_counts(const Announced& declared, const GraphFile& file) {
  const bool has_edges = file.listed_edges == declared.edges ||
                         (file.adjacency.is_undirected() && file.listed_edges / 2 == declared.edges);
  if (has_edges && file.nodes.size() <= declared.nodes) return;
  throw Error(codes::graph_count_mismatch,
              fmt::format("this line declares {} nodes and {} edges, but the file has {} and {}",
                          declared.nodes, declared.edges, file.nodes.size(), file.listed_edges),
              "check that the file is whole, or give `--ignore-counts` to read it as it is.",
              declared.location);
}

}  // namespace lockstep::formats
