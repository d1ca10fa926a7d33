// The graph of the strong components.
#include "library/graph/components.h"

namespace lockstep::graph {
namespace {

// The distinct edges between components, in ascending order, as kernels/condensation.lk writes them.
std::vector<u64> distinct_crossings(Call& call, const Buffer<u32>& labels, u32 label_bits) {
  const Buffer<u64> room = call.buffer<u64>(Role::Rows, call.edge_count());
  const Buffer<u32> count = call.buffer(Role::Summaries, 1);
  kit::Launch(call.kernel("condensation.lk", "key_crossings"),
              {{"view", call.view()},
               {"labels", labels},
               {"label_bits", label_bits},
               {"chunk_keys", call.schedule().keys_per_invocation()},
               {"keys", room},
               {"count", count}})
      .on(call.schedule().grid())
      .record(call.list());
  const Buffer<u64> keys = room.slice(0, call.submit_and_read<1>(count)[0]);
  if (keys.empty()) return {};
  const Buffer<u64> sorted = call.buffer<u64>(Role::Stack, keys.size());
  Kernels::Blocks blocks(call.kernels());
  blocks->sort(call.list(), keys, sorted);
  blocks->unique(call.list(), sorted, keys, count);
  const Buffer<u64> distinct = keys.slice(0, call.submit_and_read<1>(count)[0]);
  std::vector<u64> fetched = large_vector<u64>(distinct.size());
  distinct.read(fetched);
  return fetched;
}

}  // namespace
}  // namespace lockstep::graph

lockstep::Condensation lockstep::Graph::condensation(const Traversal& traversal) const {
  graph::Call call(*engine_, traversal.direction, traversal.within);
  const u32 label_bits = std::bit_width(node_count());
  std::vector<u64> keys;
  std::vector<u32> components =
      call.fetch<u32>(graph::Role::Labels, node_count(), [&](const Buffer<u32>& labels) {
        label_strong_components(call, labels);
        keys = graph::distinct_crossings(call, labels, label_bits);
      });

  // A component's first node comes before its others, so one pass turns the labels into ranks.
  std::vector<u32> first_nodes;
  for (u32 node = 0; node < components.size(); ++node) {
    if (components[node] == node) first_nodes.push_back(node);
    components[node] = components[node] == node ? first_nodes.size() - 1 : components[components[node]];
  }
  std::vector<u32> sources = graph::large_vector<u32>(keys.size());
  std::vector<u32> targets = graph::large_vector<u32>(keys.size());
  for (std::size_t edge = 0; edge < keys.size(); ++edge) {
    sources[edge] = components[keys[edge] >> label_bits];
    targets[edge] = components[keys[edge] & ((u64{1} << label_bits) - 1)];
  }
  Adjacency adjacency =
      Adjacency::from_edges(first_nodes.size(), {sources, targets}, {.threads = device().options().threads});
  return {std::move(components), std::move(first_nodes), std::move(adjacency)};
}
