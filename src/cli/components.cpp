#include <fmt/core.h>

#include <algorithm>

#include "cli/graph_input.h"
#include "cli/output.h"

namespace lockstep::cli {
namespace {

// The largest components that are more than a node, one a line.
void print_largest(const GraphInput& input, std::span<const u32> labels, std::span<const u32> sizes) {
  constexpr std::size_t most_shown = 10;
  std::vector<u32> firsts;
  for (u32 node = 0; node < sizes.size(); ++node) {
    if (sizes[node] > 1) firsts.push_back(node);
  }
  std::ranges::stable_sort(firsts, std::greater(), [&](u32 first) { return sizes[first]; });
  for (const u32 first : std::span(firsts).first(std::min(firsts.size(), most_shown))) {
    std::vector<u32> members;
    for (u32 node = first; members.size() < sizes[first]; ++node) {
      if (labels[node] == first) members.push_back(node);
    }
    print_line(fmt::format("{} nodes: {}", members.size(), input.names_of(members)));
  }
  if (firsts.size() > most_shown)
    print_line(fmt::format("and {} more of several nodes; --list prints all", firsts.size() - most_shown));
}

int components(const Options& options) {
  const GraphInput input(options);
  const Graph graph = input.place();
  const bool is_strong = options.has("--strong");
  const std::vector<u32> labels =
      is_strong ? graph.strong_components(input.subgraph()) : graph.components(input.subgraph());
  std::vector<u32> sizes(labels.size());
  for (const u32 label : labels) ++sizes[label];
  const u64 count = sizes.size() - std::ranges::count(sizes, 0);

  if (options.json()) {
    JsonPrinter json;
    input.describe(json);
    json.key("device").text(graph.device().name()).key("count").integer(count);
    json.key("largest").integer(sizes.empty() ? 0 : std::ranges::max(sizes));
    if (options.has("--list")) {
      const Names& nodes = input.file().nodes;
      json.key("components").open_object();
      for (u32 node = 0; node < labels.size(); ++node) json.key(nodes[node]).text(nodes[labels[node]]);
    }
    json.finish();
    return status::success;
  }
  const std::string summary = fmt::format("{}\n{} {}component{}\n", input.summary(), count,
                                          is_strong ? "strong " : "", count == 1 ? "" : "s");
  if (!options.has("--list")) {
    print_text(summary);
    print_largest(input, labels, sizes);
    return status::success;
  }
  print_notice(summary);
  for (u32 node = 0; node < labels.size(); ++node)
    print_line(input.name_of(node) + '\t' + input.name_of(labels[node]));
  return status::success;
}

}  // namespace

Command components_command() {
  return {"components", "Find the connected or the strong components of a graph file",
          graph_options({{"--strong", "", "Join only nodes that reach each other, and so share a cycle"},
                         {"--list", "", "Print each node with the first node of its component"},
                         backward_option}),
          components};
}

}  // namespace lockstep::cli
