#include "cli/codes.h"
#include "cli/dot_printer.h"
#include "cli/graph_input.h"
#include "cli/output.h"

namespace lockstep::cli {
namespace {

int dominators(const Options& options) {
  refuse_both(options, "--dot", "--json");
  const GraphInput input(options);
  const std::vector<u32> roots = find_nodes(input.file(), options.text("--root"));
  if (roots.size() > 1) {
    throw Error(codes::bad_option_value, "`--root` names several nodes: " + input.names_of(roots),
                "give one. For several entries or exits, add a node that is joined to them all.");
  }
  const u32 root = roots.front();
  const Graph graph = input.place();
  const std::vector<u32> immediate = graph.dominators(root, input.traversal());
  const Names& nodes = input.file().nodes;
  const auto for_each_reached = [&](const auto& visit) {
    for (u32 node = 0; node < immediate.size(); ++node) {
      if (immediate[node] != unreached) visit(node, immediate[node]);
    }
  };

  if (options.json()) {
    JsonPrinter json;
    input.describe(json);
    json.key("device").text(graph.device().name()).key("dominators").open_object();
    for_each_reached([&](u32 node, u32 above) { json.key(nodes[node]).text(nodes[above]); });
    json.finish();
    return status::success;
  }
  print_notice(input.summary() + '\n');
  if (!options.has("--dot")) {
    for_each_reached(
        [&](u32 node, u32 above) { print_line(input.name_of(node) + '\t' + input.name_of(above)); });
    return status::success;
  }
  const DotPrinter dot;
  for_each_reached([&](u32 node, u32) { DotPrinter::node(nodes[node], {}, node == root); });
  for_each_reached([&](u32 node, u32 above) {
    if (node != root) dot.edge(nodes[above], nodes[node]);
  });
  DotPrinter::finish();
  return status::success;
}

}  // namespace

Command dominators_command() {
  return {"dominators", "Print the immediate dominator of each node that a root reaches",
          graph_options({{"--root", "NODE", "Where all paths start", Count::Required},
                         {"--dot", "", "Print the tree as a drawing for Graphviz"},
                         {backward_option.name, "", "Find post-dominators, with the exit as the root"}}),
          dominators};
}

}  // namespace lockstep::cli
