// Small random graphs of the shapes that stress a search, and schedules that force each kind of step on them.
#pragma once

#include <lockstep/graph.h>

#include <numeric>
#include <random>

#include "library/graph/schedule.h"

namespace lockstep::testing {

class RandomGraphs {
 public:
  static constexpr u32 label_count = 70;

  explicit RandomGraphs(u32 seed) : random_(seed) {}

  u32 below(u64 bound) { return static_cast<u32>(random_() % bound); }

  std::vector<u32> some(u32 count, u32 bound) {
    std::vector<u32> values(count);
    for (u32& value : values) value = below(bound);
    return values;
  }

  /// By turns: sparse, with hubs of several pieces, and long and thin.
  Adjacency graph(u32 nodes) {
    const u32 shape = made_++ % 3;
    std::vector<u32> sources = some(shape == 0 ? 2 * nodes : nodes / 8, nodes);
    std::vector<u32> targets = some(sources.size(), nodes);
    const auto add = [&](u32 source, u32 target) {
      sources.push_back(source);
      targets.push_back(target);
    };
    const std::vector<u32> hubs = some(2, nodes);
    for (u32 i = 0; i < 520 + nodes && shape == 1; ++i) {
      add(hubs[0], below(nodes));
      add(below(nodes / 2 + 1), hubs[i % 8 == 0 ? 0 : 1]);
    }
    for (u32 node = 0; node < nodes && shape == 2; ++node) add(node, (node + nodes / 12 + below(3)) % nodes);
    return Adjacency::from_edges(
        nodes, {sources, targets, some(sources.size(), label_count), weights(sources.size())},
        {.undirected = below(4) == 0});
  }

  /// Edges that lead up in a hidden order, and `returning` ones that lead a little way back. So there are
  /// small cycles with paths between them. Of the weights, some are 0 and some too small to change a sum.
  Adjacency layered(u32 nodes, u32 returning) {
    std::vector<u32> ids(nodes);
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::shuffle(ids, random_);
    std::vector<u32> sources;
    std::vector<u32> targets;
    for (u32 edge = 0; edge < 2 * nodes + returning; ++edge) {
      const u32 low = edge % 5 == 0 ? 0 : below(nodes);
      const u32 high = low + 1 + below(low == 0 ? nodes : 3);
      if (high >= nodes) continue;
      sources.push_back(ids[edge < returning ? high : low]);
      targets.push_back(ids[edge < returning ? low : high]);
    }
    return Adjacency::from_edges(
        nodes, {sources, targets, some(sources.size(), label_count), weights(sources.size())});
  }

  std::vector<f64> weights(u64 count) {
    constexpr std::array<f64, 8> usual = {0, 1e-30, 0.1, 0.2, 0.3, 1, 2, 70};
    std::vector<f64> values(count);
    for (f64& value : values) value = usual[below(usual.size())];
    return values;
  }

  Subgraph subgraph(u32 nodes, bool by_label) {
    Subgraph within{.avoid = some(below(2) * (nodes / 20 + 1), nodes)};
    if (by_label) within.labels = some(90, label_count + 5);
    return within;
  }

  SearchOptions options(u32 nodes, bool by_label) {
    return {below(2) == 0 ? Direction::Forward : Direction::Backward, below(3) == 0 ? below(4) : no_hop_limit,
            subgraph(nodes, by_label)};
  }

  /// `count` bitsets, each bit set with a chance of one in `rarity`.
  std::vector<u32> bitsets(u32 count, u32 bits, u32 rarity) {
    std::vector<u32> words(count * bitset_words(bits));
    for (u32 set = 0; set < count; ++set) {
      for (u32 bit = 0; bit < bits; ++bit)
        words[set * bitset_words(bits) + bit / 32] |= u32{below(rarity) == 0} << (bit % 32);
    }
    return words;
  }

 private:
  std::mt19937 random_;
  u32 made_ = 0;
};

/// One that mixes all kinds of step, and one each that is all alone, thin, wide or pulling.
inline std::vector<graph::Schedule> forced_schedules(u32 group) {
  constexpr u32 all = ~u32{0};
  const auto with = [group](u32 alone_edges, u32 thin_edges, u32 pull_factor, u32 chunk_keys) {
    return graph::Schedule{.group = group,
                           .alone_edges = alone_edges,
                           .thin_edges = thin_edges,
                           .pull_factor = pull_factor,
                           .batch_pull_factor = pull_factor,
                           .chunk_keys = chunk_keys,
                           .batch_bytes = 1 << 30,
                           .most_rounds = thin_edges == 0 ? 3U : 1000U};
  };
  return {with(6, 24, 4, 100), with(all, all, 0, 50), with(0, all, 0, 50), with(0, 0, 0, 50),
          with(0, 0, all, 37)};
}

}  // namespace lockstep::testing
