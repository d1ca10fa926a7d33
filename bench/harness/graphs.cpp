#include "harness/graphs.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "library/graph/adjacency.h"

namespace bench {
namespace {

using namespace lockstep;

Adjacency simplified(const Adjacency& graph) {
  const Csr& rows = graph.outgoing();
  const Words sorted(rows.targets.size());
  const auto simple = std::make_shared<std::array<Words, 2>>();
  (*simple)[0] = Words(rows.offsets.size());
  const std::span<u32> offsets = (*simple)[0].span();
  in_parallel(graph.node_count(), [&](u64 first, u64 last) {
    for (u64 node = first; node < last; ++node) {
      const auto begin = sorted.span().begin() + rows.offsets[node];
      const auto end = std::remove_copy(rows.targets.begin() + rows.offsets[node],
                                        rows.targets.begin() + rows.offsets[node + 1], begin, node);
      std::sort(begin, end);
      offsets[node + 1] = std::unique(begin, end) - begin;
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  (*simple)[1] = Words(offsets.back());
  const std::span<u32> targets = (*simple)[1].span();
  in_parallel(graph.node_count(), [&](u64 first, u64 last) {
    for (u64 node = first; node < last; ++node) {
      std::copy_n(sorted.span().begin() + rows.offsets[node], offsets[node + 1] - offsets[node],
                  targets.begin() + offsets[node]);
    }
  });
  return graph::AdjacencyAccess::adopt({offsets, targets}, {offsets, targets}, simple);
}

}  // namespace

Edges kronecker_edges(unsigned scale) {
  // Each of 16 random bits picks a quadrant, with the chances 0.57, 0.19, 0.19 and 0.05.
  constexpr std::array<u32, 3> bounds = {65536 * 57 / 100, 65536 * 76 / 100, 65536 * 95 / 100};
  std::vector<u32> ids(u64{1} << scale);
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin(), ids.end(), std::mt19937(scale));

  Edges edges{Words(16 * ids.size()), Words(16 * ids.size())};
  const std::span<u32> sources = edges.sources.span();
  const std::span<u32> targets = edges.targets.span();
  in_parallel(sources.size(), [&](u64 first, u64 last) {
    for (u64 edge = first; edge < last; ++edge) {
      u32 source = 0;
      u32 target = 0;
      u64 bits = 0;
      for (unsigned level = 0; level < scale; ++level, bits >>= 16) {
        if (level % 4 == 0) bits = random_bits(0, edge * 32 + level);
        const u32 draw = bits & 0xFFFF;
        const u32 quadrant = u32{draw >= bounds[0]} + u32{draw >= bounds[1]} + u32{draw >= bounds[2]};
        source = 2 * source + quadrant / 2;
        target = 2 * target + quadrant % 2;
      }
      sources[edge] = ids[source];
      targets[edge] = ids[target];
    }
  });
  return edges;
}

Adjacency kronecker_graph(unsigned scale) {
  const Edges edges = kronecker_edges(scale);
  return simplified(Adjacency::from_edges(u64{1} << scale, {edges.sources.span(), edges.targets.span()},
                                          {.undirected = true}));
}

Adjacency grid_graph(u32 side) {
  std::vector<u32> sources;
  std::vector<u32> targets;
  for (u32 node = 0; node < side * side; ++node) {
    for (const u32 next :
         {node % side + 1 < side ? node + 1 : node, node + side < side * side ? node + side : node}) {
      sources.push_back(node);
      targets.push_back(next);
    }
  }
  return simplified(Adjacency::from_edges(u64{side} * side, {sources, targets}, {.undirected = true}));
}

Adjacency with_weights(const Adjacency& graph) {
  Csr rows = graph.outgoing();
  const auto kept = std::make_shared<std::pair<Adjacency, Words>>(graph, Words(2 * rows.targets.size()));
  const std::span<f64> weights(reinterpret_cast<f64*>(kept->second.span().data()), rows.targets.size());
  in_parallel(graph.node_count(), [&](u64 first, u64 last) {
    for (u64 node = first; node < last; ++node) {
      for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1]; ++edge) {
        const u64 other = rows.targets[edge];
        weights[edge] =
            static_cast<f64>(random_bits(1, std::min(node, other) << 32 | std::max(node, other)) % 255 + 1);
      }
    }
  });
  rows.weights = weights;
  return graph::AdjacencyAccess::adopt(rows, rows, kept);
}

std::vector<u32> random_sources(const Adjacency& graph, std::size_t count) {
  std::mt19937 random(1);
  std::set<u32> taken;
  std::vector<u32> sources;
  while (sources.size() < count) {
    const u32 node = random() % graph.node_count();
    const bool has_edge = graph.outgoing().offsets[node] != graph.outgoing().offsets[node + 1];
    if (has_edge && taken.insert(node).second) sources.push_back(node);
  }
  return sources;
}

}  // namespace bench
