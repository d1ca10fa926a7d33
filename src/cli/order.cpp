#include "library/graph/order.h"

#include "cli/graph_input.h"
#include "cli/output.h"
#include "library/graph/codes.h"

namespace lockstep::cli {
namespace {

// A cycle is shown by the file's names.
std::vector<u32> ordered_nodes(const GraphInput& input, const Graph& graph) {
  const Traversal traversal = input.traversal();
  try {
    return graph.topological_order(traversal);
  } catch (const Error& error) {
    if (error.code() != codes::graph_has_cycle.id) throw;
  }
  throw graph::cycle_error(
      graph.find_cycle(traversal), traversal.direction, [&](u32 node) { return input.name_of(node); },
      input.file().adjacency.is_undirected() ? "give a directed graph, since an undirected edge is a cycle."
                                             : "break it with `--avoid` or `--labels`, or give `--condense` "
                                               "to keep the nodes of each cycle together.");
}

// The strong components in order, each with its nodes.
std::vector<std::vector<u32>> ordered_components(const GraphInput& input, const Graph& graph) {
  const Condensation condensed = graph.condensation(input.traversal());
  const std::vector<u32> order = Graph(graph.device(), condensed.adjacency).topological_order();
  std::vector<u32> places(order.size());
  for (u32 place = 0; place < order.size(); ++place) places[order[place]] = place;
  std::vector<std::vector<u32>> groups(order.size());
  for (u32 node = 0; node < condensed.components.size(); ++node)
    groups[places[condensed.components[node]]].push_back(node);
  return groups;
}

int order(const Options& options) {
  const GraphInput input(options);
  const Graph graph = input.place();
  const bool condenses = options.has("--condense");
  const auto groups = condenses ? ordered_components(input, graph) : std::vector<std::vector<u32>>();
  const std::vector<u32> nodes = condenses ? std::vector<u32>() : ordered_nodes(input, graph);

  if (options.json()) {
    JsonPrinter json;
    input.describe(json);
    json.key("device").text(graph.device().name()).key("order").open_array();
    for (const u32 node : nodes) json.text(input.file().nodes[node]);
    for (const std::vector<u32>& group : groups) {
      json.open_array();
      for (const u32 node : group) json.text(input.file().nodes[node]);
      json.close();
    }
    json.finish();
    return status::success;
  }
  print_notice(input.summary() + '\n');
  for (const u32 node : nodes) print_line(input.name_of(node));
  for (const std::vector<u32>& group : groups) {
    for (const u32& node : group) print_text(input.name_of(node) + (&node == &group.back() ? '\n' : '\t'));
  }
  return status::success;
}

}  // namespace

Command order_command() {
  return {"order", "Print the nodes of a graph file in topological order",
          graph_options(
              {{"--condense", "", "Order the strong components, one a line, so that a cycle is no error"},
               backward_option}),
          order};
}

}  // namespace lockstep::cli
