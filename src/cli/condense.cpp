#include "cli/dot_printer.h"
#include "cli/graph_input.h"
#include "cli/output.h"

namespace lockstep::cli {
namespace {

// Calls `visit` with the first nodes of the two components of each edge.
template <class Visit>
void for_each_edge(const Condensation& condensed, const Visit& visit) {
  const Csr& rows = condensed.adjacency.outgoing();
  for (u32 source = 0; source < condensed.first_nodes.size(); ++source) {
    for (u32 edge = rows.offsets[source]; edge < rows.offsets[source + 1]; ++edge)
      visit(condensed.first_nodes[source], condensed.first_nodes[rows.targets[edge]]);
  }
}

std::vector<std::vector<u32>> members_of(const Condensation& condensed) {
  std::vector<std::vector<u32>> members(condensed.first_nodes.size());
  for (u32 node = 0; node < condensed.components.size(); ++node)
    members[condensed.components[node]].push_back(node);
  return members;
}

int condense(const Options& options) {
  refuse_both(options, "--dot", "--json");
  const GraphInput input(options);
  const Graph graph = input.place();
  const Condensation condensed = graph.condensation(input.traversal());
  const Names& nodes = input.file().nodes;

  if (options.json()) {
    JsonPrinter json;
    input.describe(json);
    json.key("device").text(graph.device().name()).key("members").open_object();
    for (const std::vector<u32>& members : members_of(condensed)) {
      json.key(nodes[members.front()]).open_array();
      for (const u32 member : members) json.text(nodes[member]);
      json.close();
    }
    json.close().key("condensation").open_array();
    for_each_edge(condensed,
                  [&](u32 from, u32 to) { json.open_array().text(nodes[from]).text(nodes[to]).close(); });
    json.finish();
    return status::success;
  }
  print_notice(input.summary() + '\n');
  if (!options.has("--dot")) {
    for_each_edge(condensed,
                  [&](u32 from, u32 to) { print_line(input.name_of(from) + '\t' + input.name_of(to)); });
    return status::success;
  }
  const DotPrinter dot;
  for (const std::vector<u32>& members : members_of(condensed))
    DotPrinter::node(nodes[members.front()], members.size() > 1 ? input.names_of(members) : "",
                     members.size() > 1);
  for_each_edge(condensed, [&](u32 from, u32 to) { dot.edge(nodes[from], nodes[to]); });
  DotPrinter::finish();
  return status::success;
}

}  // namespace

Command condense_command() {
  return {"condense", "Print the edges between the strong components of a graph file",
          graph_options({{"--dot", "", "Print them as a drawing for Graphviz"}, backward_option}), condense};
}

}  // namespace lockstep::cli
