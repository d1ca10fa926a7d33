// Strong components, orders, dominators and weighted paths, against their checkers.
#include <gmock/gmock.h>

#include "graph/files.h"
#include "graph/graph_test.h"

namespace lockstep::testing {
namespace {

using Words = std::vector<u32>;
using Weights = std::vector<f64>;
constexpr f64 infinity = std::numeric_limits<f64>::infinity();

class Analyses : public GraphTest {
 protected:
  // One schedule whose parallel steps run to their end, one that mixes them with serial ones or gives them
  // up, and one that is serial throughout.
  static std::vector<graph::Schedule> schedules(u32 group) {
    std::vector<graph::Schedule> all(3, forced_schedules(group).front());
    all[1].trim_patience = 0;
    all[1].least_contracted = 20;
    all[1].most_rounds = 2;
    all[1].alone_entries = 3;
    all[1].round_edges = 1000;
    all[2].most_rounds = all[2].most_stepping_rounds = 0;
    if (device().traits().kind != DeviceKind::Gpu) all[2].least_trimmed = ~u64{0};
    return all;
  }

  template <class Check>
  static void on_random_graphs(const Check& check) {
    for (const u32 group : group_sizes) {
      if (group == 1 && is_software(device()))
        continue;  // Its compiler is too slow for code that no GPU runs.
      RandomGraphs random(group + 1);
      for (const graph::Schedule& schedule : schedules(group)) {
        for (const Adjacency& adjacency :
             {random.graph(1), random.graph(70), random.graph(64), random.layered(90, 0),
              random.layered(200, 20), random.layered(130, 100)}) {
          SCOPED_TRACE(::testing::Message() << "group " << group << ", rounds " << schedule.most_rounds
                                            << ", nodes " << adjacency.node_count());
          const SearchOptions options = random.options(adjacency.node_count(), true);
          check(random, adjacency, scheduled(adjacency, schedule),
                Traversal{options.direction, options.within});
        }
      }
    }
  }
};
LOCKSTEP_ON_EVERY_DEVICE(Analyses);

std::vector<std::array<u32, 2>> edges_of(const Condensation& condensed) {
  const Csr& rows = condensed.adjacency.outgoing();
  std::vector<std::array<u32, 2>> edges;
  for (u32 node = 0; node < condensed.adjacency.node_count(); ++node) {
    for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1]; ++edge)
      edges.push_back({condensed.first_nodes[node], condensed.first_nodes[rows.targets[edge]]});
  }
  EXPECT_TRUE(std::ranges::equal(condensed.adjacency.incoming().targets,
                                 Adjacency::from_csr(rows).incoming().targets));
  return edges;
}

TEST_P(Analyses, FindStrongComponentsLikeTheChecker) {
  on_random_graphs(
      [](RandomGraphs&, const Adjacency& adjacency, const Graph& graph, const Traversal& traversal) {
        const Words labels = serial::strong_components(adjacency, traversal.within);
        EXPECT_EQ(graph.strong_components(traversal.within), labels);
        const Condensation condensed = graph.condensation(traversal);
        EXPECT_EQ(edges_of(condensed), serial::condensed_edges(adjacency, traversal));
        for (u32 node = 0; node < labels.size(); ++node)
          ASSERT_EQ(condensed.first_nodes[condensed.components[node]], labels[node]);
      });
}

TEST_P(Analyses, OrderAndDominateLikeTheCheckers) {
  on_random_graphs(
      [](RandomGraphs& random, const Adjacency& adjacency, const Graph& graph, const Traversal& traversal) {
        EXPECT_EQ(graph.find_cycle(traversal), serial::find_cycle(adjacency, traversal));
        if (const std::optional<Words> order = serial::topological_order(adjacency, traversal)) {
          EXPECT_EQ(graph.topological_order(traversal), *order);
        } else {
          EXPECT_EQ(refusal([&] { graph.topological_order(traversal); }), "G006");
        }
        const u32 root = random.below(graph.node_count());
        EXPECT_EQ(graph.dominators(root, traversal), serial::dominators(adjacency, root, traversal));
      });
}

TEST_P(Analyses, FindCheapestPathsLikeTheChecker) {
  on_random_graphs(
      [](RandomGraphs& random, const Adjacency& adjacency, const Graph& graph, const Traversal& traversal) {
        const Words seeds = random.some(1 + random.below(3), graph.node_count());
        const Buffer<f64> costs = device().allocate<f64>(graph.node_count());
        graph.weighted_distances(costs, seeds, traversal);
        EXPECT_EQ(costs.read(), serial::weighted_distances(adjacency, seeds, traversal));
        const Words targets = random.some(4, graph.node_count());
        const std::vector<Words> paths = graph.cheapest_paths(seeds, targets, traversal);
        for (std::size_t i = 0; i < targets.size(); ++i)
          EXPECT_EQ(paths[i], serial::cheapest_path(adjacency, seeds, targets[i], traversal));
        EXPECT_EQ(graph.cheapest_path(seeds, targets[0], traversal), paths[0]);
      });
}

TEST_P(Analyses, AnswerForALoopBetweenTwoBranches) {
  // 0 -> 1 -> 3 and 0 -> 2 -> 3; 3 -> 4 -> 3, 4 -> 5. Node 6 is alone.
  const Words sources = {0, 0, 1, 2, 3, 4, 4};
  const Words targets = {1, 2, 3, 3, 4, 3, 5};
  const Words labels = {0, 0, 0, 0, 0, 1, 0};
  const Graph graph(
      device(), Adjacency::from_edges(7, {sources, targets, labels, Weights{0.1, 0.25, 0.2, 0.05, 0, 0, 1}}));
  EXPECT_EQ(graph.strong_components({.labels = Words{0, 1}}), (Words{0, 1, 2, 3, 3, 5, 6}));
  const Traversal all{.within = {.labels = Words{0, 1}}};
  EXPECT_THAT([&] { graph.topological_order(all); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("3 -> 4 -> 3")));
  EXPECT_EQ(graph.topological_order({.within = {.labels = Words{0}}}), (Words{0, 6, 1, 2, 3, 4, 5}));
  EXPECT_EQ(graph.dominators(0, all), (Words{0, 0, 0, 0, 3, 4, unreached}));
  EXPECT_EQ(graph.dominators(5, {Direction::Backward, all.within}), (Words{3, 3, 3, 4, 5, 5, unreached}));
  // 0.1 + 0.2 is more than 0.25 + 0.05.
  EXPECT_EQ(graph.weighted_distances(Words{0}, all), (Weights{0, 0.1, 0.25, 0.3, 0.3, 1.3, infinity}));
  EXPECT_EQ(graph.cheapest_path(Words{0}, 5, all), (Words{0, 2, 3, 4, 5}));
}

TEST_P(Analyses, RunTheDevicesOwnScheduleOnLargerGraphs) {
  const u32 nodes = GetParam() == "reference" || is_software(device()) ? 1500 : 40'000;
  RandomGraphs random(3);
  // With a filter by label, the other tests have compiled the kernels.
  Traversal all{.within = {.labels = Words(RandomGraphs::label_count)}};
  std::iota(all.within.labels->begin(), all.within.labels->end(), 0);
  if (GetParam() != "vulkan") all = {};
  for (const Adjacency& adjacency :
       {random.graph(nodes), random.graph(nodes), random.graph(nodes), random.layered(nodes, nodes / 2)}) {
    const Graph graph(device(), adjacency);
    EXPECT_EQ(graph.strong_components(all.within), serial::strong_components(adjacency));
    const Words seeds = random.some(3, nodes);
    EXPECT_EQ(graph.weighted_distances(seeds, all), serial::weighted_distances(adjacency, seeds));
  }
  const Adjacency acyclic = random.layered(nodes, 0);
  EXPECT_EQ(Graph(device(), acyclic).topological_order(all), serial::topological_order(acyclic));
}

TEST_P(Analyses, TakeGraphsWithoutNodesOrEdges) {
  for (const u32 nodes : {0, 2}) {
    const Graph graph(device(), Adjacency::from_edges(nodes, {}));
    const Traversal none{.within = {.labels = Words{}}};
    const Words all = nodes == 0 ? Words{} : Words{0, 1};
    EXPECT_EQ(graph.strong_components(none.within), all);
    EXPECT_EQ(graph.condensation(none).first_nodes, all);
    EXPECT_EQ(graph.topological_order(none), all);
    EXPECT_EQ(graph.weighted_distances({}, none), Weights(nodes, infinity));
    EXPECT_EQ(graph.dataflow({.within = none.within}).before, Words{});
  }
}

TEST_P(Analyses, BuildTheSameRowsOnTheDevice) {
  RandomGraphs random(8);
  const Words sources = random.some(300, 50);
  const Words targets = random.some(300, 50);
  const Words labels = random.some(300, 9);
  const Weights weights = random.weights(300);
  const auto same = [](const Csr& a, const Csr& b) {
    return std::ranges::equal(a.offsets, b.offsets) && std::ranges::equal(a.targets, b.targets) &&
           std::ranges::equal(a.labels, b.labels) && std::ranges::equal(a.weights, b.weights);
  };
  const Buffer<i64> wide = device().upload(std::vector<i64>(targets.begin(), targets.end()));
  for (const bool undirected : {false, true}) {
    const Graph built = Graph::from_edges(device(), {device().upload(sources), wide, device().upload(labels),
                                                     device().upload(weights), 52, undirected});
    const Adjacency expected =
        Adjacency::from_edges(52, {sources, targets, labels, weights}, {.undirected = undirected});
    EXPECT_TRUE(same(built.adjacency().outgoing(), expected.outgoing()));
    EXPECT_TRUE(same(built.adjacency().incoming(), expected.incoming()));
    const Traversal some{.within = {.labels = Words{1, 8}}};
    EXPECT_EQ(built.dominators(sources[0], some), serial::dominators(expected, sources[0], some));
  }
  EXPECT_EQ(Graph::from_edges(device(), {device().upload(sources), wide}).node_count(), 50);
  EXPECT_EQ(Graph::from_edges(device(), {}).node_count(), 0);
  EXPECT_EQ(refusal([&] { Graph::from_edges(device(), {.sources = wide, .targets = wide, .nodes = 49}); }),
            "G001");
  const Buffer<i64> negative = device().upload(std::vector<i64>{0, -1});
  EXPECT_EQ(refusal([&] { Graph::from_edges(device(), {negative, negative}); }), "G001");
  EXPECT_EQ(refusal([&] { Graph::from_edges(device(), {negative, wide}); }), "G001");
  EXPECT_EQ(refusal([&] { Graph::from_edges(device(), {device().upload(weights), wide}); }), "R003");
}

TEST_P(Analyses, ReadWeightsInASmallerTypeOnlyIfAllFitIt) {
  const u32 group = device().traits().kind == DeviceKind::Gpu ? 64 : 1;
  graph::Schedule schedule = schedules(group).front();
  schedule.least_narrowed = 0;
  for (const f64 weight : {65535.0, 65536.0, 0.5, infinity, 16777217.0, 1e300}) {
    const Graph graph = scheduled(
        Adjacency::from_edges(3, {Words{1, 0}, Words{2, 1}, Words{0, 0}, Weights{weight, 3}}), schedule);
    const Subgraph all{.labels = Words{0}};
    EXPECT_EQ(graph.weighted_distances(Words{0}, {Direction::Forward, all}), (Weights{0, 3, 3 + weight}));
    EXPECT_EQ(graph.weighted_distances(Words{2}, {Direction::Backward, all}),
              (Weights{weight + 3, weight, 0}));
  }
}

TEST(Weights, AreCheckedByTheSearchesThatUseThem) {
  const Device device = open_device("reference");
  const auto with = [&](const Weights& weights) {
    return Graph(device, Adjacency::from_edges(3, {Words{0, 1}, Words{1, 2}, {}, weights}));
  };
  EXPECT_EQ(with({-0.0, infinity}).weighted_distances(Words{0}), (Weights{0, 0, infinity}));
  EXPECT_EQ(with({1, -2}).count(Words{0}).reached, 3);
  EXPECT_THAT([&] { with({1, -2}).weighted_distances(Words{2}, {Direction::Backward}); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("from 1 to 2 has the weight -2")));
  EXPECT_EQ(refusal([&] { with({1, std::nan("")}).cheapest_path(Words{0}, 1); }), "G007");
  EXPECT_EQ(refusal([&] { with({}).weighted_distances(Words{0}); }), "G007");
  EXPECT_EQ(refusal([&] { with({1}); }), "G001");
  EXPECT_EQ(refusal([&] { with({1, 1}).cheapest_path(Words{0}, 3); }), "G003");
  EXPECT_EQ(refusal([&] { with({}).dominators(3); }), "G003");
}

// A method that took quadratic time would need many minutes for these.
TEST(LongChains, TakeLinearTime) {
  constexpr u32 nodes = 150'000;
  Words ids(nodes);
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, std::mt19937(1));
  const Device device = open_device("cpu");
  // A chain, a chain of cycles of three, and a chain whose edges all lead both ways.
  for (const u32 cycle : {1U, 3U, nodes}) {
    Words sources(ids.begin(), ids.end() - 1);
    Words targets(ids.begin() + 1, ids.end());
    for (u32 at = 1; at < nodes && cycle != 1; ++at) {
      if (cycle == 3 && at % 3 != 2) continue;
      sources.push_back(ids[at]);
      targets.push_back(ids[at - (cycle == 3 ? 2 : 1)]);
    }
    const Graph graph(device,
                      Adjacency::from_edges(nodes, {sources, targets, {}, Weights(sources.size(), 0.5)}));
    const Condensation condensed = graph.condensation();
    EXPECT_EQ(Graph(device, condensed.adjacency).topological_order().back(),
              condensed.components[ids.back()]);
    EXPECT_EQ(condensed.first_nodes.size(), nodes / cycle);
    EXPECT_EQ(graph.dominators(ids.front())[ids.back()], ids[nodes - 2]);
    EXPECT_EQ(graph.cheapest_path({ids.data(), 1}, ids.back()), ids);

    Words gen(nodes);
    for (u32 fact = 0; fact < 32; ++fact) gen[ids[u64{fact} * (nodes / 32)]] = 1U << fact;
    const DataflowSolution solution = graph.dataflow({32, gen, Words(nodes)});
    EXPECT_EQ(solution.before[ids.back()], ~0U);
    EXPECT_EQ(solution.after[ids.front()], cycle == nodes ? ~0U : 1);
  }
}

TEST(LongChains, DoNotSlowTheDominatorsOfNodesThatAlsoHangOnTheRoot) {
  constexpr u32 length = 200'000;
  Words sources;
  Words targets;
  for (u32 node = 0; node < length; ++node) {
    sources.insert(sources.end(), {node, length, 0});
    targets.insert(targets.end(), {node + 1, length + 1 + node, length + 1 + node});
  }
  const Graph graph(open_device("cpu"), Adjacency::from_edges(2 * length + 1, {sources, targets}));
  EXPECT_EQ(std::ranges::count(graph.dominators(0), 0), length + 2);
}

}  // namespace
}  // namespace lockstep::testing
