#include <numeric>

#include "graph/files.h"
#include "graph/graph_test.h"

namespace lockstep::testing {
namespace {

class Graphs : public GraphTest {
 protected:
  template <class Check>
  static void on_random_graphs(std::initializer_list<u32> sizes, const Check& check) {
    for (const u32 group : group_sizes) {
      RandomGraphs random(group);
      for (const graph::Schedule& schedule : forced_schedules(group)) {
        for (const u32 nodes : sizes) {
          SCOPED_TRACE(::testing::Message()
                       << "group " << group << ", alone " << schedule.alone_edges << ", thin "
                       << schedule.thin_edges << ", pull " << schedule.pull_factor << ", nodes " << nodes);
          const Adjacency adjacency = random.graph(nodes);
          check(random, adjacency, scheduled(adjacency, schedule));
        }
      }
    }
  }
};
LOCKSTEP_ON_EVERY_DEVICE(Graphs);

using Edges = std::vector<std::array<u32, 2>>;
using Sets = std::vector<std::vector<u32>>;

Adjacency with_kind_one(u32 nodes, const Edges& edges) {
  std::vector<u32> sources;
  std::vector<u32> targets;
  for (const auto [source, target] : edges) {
    sources.push_back(source);
    targets.push_back(target);
  }
  return Adjacency::from_edges(nodes, {sources, targets, std::vector<u32>(edges.size(), 1)});
}

std::vector<u32> as_bitsets(u32 nodes, const Sets& sets) {
  std::vector<u32> words(sets.size() * bitset_words(nodes));
  for (std::size_t i = 0; i < sets.size(); ++i) {
    for (const u32 node : sets[i]) words[i * bitset_words(nodes) + node / 32] |= 1U << (node % 32);
  }
  return words;
}

std::vector<u32> up_to(u32 end) {
  std::vector<u32> nodes(end);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

TEST_P(Graphs, TakeOneHopAStepAndSayWhetherTheyConverged) {
  struct Case {
    u32 nodes;
    Edges edges;
    Sets seeds;
    u32 max_iters;
    Sets reached;
    std::string flags;  // Changed and converged, for each query.
  };
  Edges star = {{1, 257}};
  for (u32 node = 1; node <= 256; ++node) star.push_back({0, node});
  const Edges down = {{4, 3}, {3, 2}, {2, 1}, {1, 0}};
  const std::vector<Case> cases = {
      {4, {{0, 1}, {1, 2}, {2, 3}}, {{0}}, 1, {{0, 1}}, "10"},
      {258, {{0, 256}, {256, 257}}, {{0}}, 1, {{0, 256}}, "10"},
      {5, down, {{4}}, 4, {up_to(5)}, "10"},
      {5, down, {{4}}, 5, {up_to(5)}, "11"},
      {2, {{0, 1}}, {{0, 1}}, 4, {{0, 1}}, "01"},
      {5, down, {{4}}, 0, {{4}}, "00"},
      {258, star, {{0}}, 1, {up_to(257)}, "10"},
      {258, star, {{0}}, 2, {up_to(258)}, "10"},
      {258, star, {{0}}, 3, {up_to(258)}, "11"},
      {258, star, {{0}, {257}}, 1, {up_to(257), {257}}, "1001"},
      {258, star, {{0}, {257}}, 3, {up_to(258), {257}}, "1101"},
      {4, {{3, 2}, {2, 1}, {1, 0}}, {{3}, {1}, up_to(4)}, 2, {{1, 2, 3}, {0, 1}, up_to(4)}, "101101"},
      {3, {}, {{}, {2}}, 1, {{}, {2}}, "0101"},
      {0, {}, {{}}, 1, {{}}, "01"},
  };
  for (const Case& test : cases) {
    const Adjacency adjacency = with_kind_one(test.nodes, test.edges);
    for (const u32 group : group_sizes) {
      for (const u32 fewest_batched : {0, 100}) {
        graph::Schedule schedule = forced_schedules(group).front();
        schedule.fewest_batched = fewest_batched;
        const BatchReach got =
            persistent_bfs_batch(scheduled(adjacency, schedule), as_bitsets(test.nodes, test.seeds),
                                 test.seeds.size(), 1, test.max_iters);
        std::string flags;
        for (const ReachSummary& query : got.summaries)
          flags += {query.changed ? '1' : '0', query.converged ? '1' : '0'};
        EXPECT_EQ(flags, test.flags) << &test - cases.data();
        EXPECT_EQ(got.frontier_out, as_bitsets(test.nodes, test.reached)) << &test - cases.data();
      }
    }
  }
}

TEST_P(Graphs, SearchLikeTheChecker) {
  on_random_graphs({1, 64, 333, 700}, [](RandomGraphs& random, const Adjacency& adjacency,
                                         const Graph& graph) {
    const u32 nodes = graph.node_count();
    for (const bool by_label : {false, true}) {
      const SearchOptions options = random.options(nodes, by_label);
      const std::vector<u32> seeds = random.some(1 + random.below(3), nodes);
      const u32 target = random.below(nodes);
      const Buffer<u32> distances = device().allocate<u32>(nodes);
      EXPECT_EQ(graph.distances(distances, seeds, options), serial::reach(adjacency, seeds, options).summary);
      EXPECT_EQ(distances.read(), serial::distances(adjacency, seeds, options));
      EXPECT_EQ(graph.shortest_path(seeds, target, options),
                serial::shortest_path(adjacency, seeds, target, options));
    }
  });
}

TEST_P(Graphs, SearchBatchesLikeTheChecker) {
  on_random_graphs({33, 150}, [](RandomGraphs& random, const Adjacency& adjacency, const Graph& graph) {
    const u32 nodes = graph.node_count();
    const SearchOptions options = random.options(nodes, false);
    Sets queries(1 + random.below(nodes < 100 ? 300 : 70));
    BatchReach expected;
    for (std::vector<u32>& seeds : queries) {
      seeds = random.some(random.below(3), nodes);
      const Reach one = serial::reach(adjacency, seeds, options);
      expected.summaries.push_back(one.summary);
      expected.frontier_out.insert(expected.frontier_out.end(), one.frontier_out.begin(),
                                   one.frontier_out.end());
    }
    EXPECT_EQ(graph.reach_batch(queries, options), expected);

    constexpr u32 count = 3;
    const std::vector<u32> sets = random.bitsets(count, nodes, 40);
    const u32 mask = random.below(128);
    const BatchReach got = persistent_bfs_batch(graph, sets, count, mask, options.max_hops);
    const auto part = [&](const std::vector<u32>& all, u32 query) {
      return std::vector(all.begin() + query * bitset_words(nodes),
                         all.begin() + (query + 1) * bitset_words(nodes));
    };
    for (u32 query = 0; query < count; ++query) {
      EXPECT_EQ((Reach{got.summaries[query], part(got.frontier_out, query)}),
                serial::persistent_bfs(adjacency.outgoing(), part(sets, query), mask, options.max_hops));
    }
  });
}

TEST_P(Graphs, SliceABatchThatDoesNotFit) {
  RandomGraphs random(5);
  const Adjacency adjacency = random.graph(40);
  const SearchOptions options = random.options(40, true);
  Sets queries(1030);
  std::vector<ReachSummary> expected;
  for (std::vector<u32>& seeds : queries) {
    seeds = random.some(1, 40);
    expected.push_back(serial::reach(adjacency, seeds, options).summary);
  }
  for (const u32 group : group_sizes) {
    // Room for the widest rows, for rows of a word or two, and for none.
    for (const auto [bytes, count] : {std::array<u32, 2>{1 << 20, 1030}, {1024, 150}, {0, 3}}) {
      graph::Schedule schedule = forced_schedules(group).front();
      schedule.batch_bytes = bytes;
      EXPECT_EQ(scheduled(adjacency, schedule).count_batch(std::span(queries).first(count), options),
                std::vector(expected.begin(), expected.begin() + count));
    }
  }
}

TEST_P(Graphs, FinishAloneTheQueriesThatASliceGaveUp) {
  Edges chain;
  Sets queries(300);
  for (u32 node = 0; node < 39; ++node) chain.push_back({node, node + 1});
  const Adjacency adjacency = with_kind_one(40, chain);
  for (const u32 first_seed : {0, 30}) {
    std::vector<ReachSummary> expected;
    for (u32 query = 0; query < queries.size(); ++query) {
      queries[query] = {first_seed + query % (40 - first_seed)};
      expected.push_back(serial::reach(adjacency, queries[query], {.max_hops = 20}).summary);
    }
    graph::Schedule schedule = forced_schedules(1).front();
    schedule.batch_sweeps = 0.08;
    EXPECT_EQ(scheduled(adjacency, schedule).count_batch(queries, {.max_hops = 20}), expected);
  }
}

TEST_P(Graphs, FindComponentsAndFixpointsLikeTheCheckers) {
  on_random_graphs({1, 90}, [](RandomGraphs& random, const Adjacency& adjacency, const Graph& graph) {
    const u32 nodes = graph.node_count();
    const SearchOptions options = random.options(nodes, true);
    Subgraph sparse = options.within;
    sparse.labels->resize(random.below(60));
    EXPECT_EQ(graph.components(sparse), serial::components(adjacency, sparse));

    const u32 facts = std::array{5, 32, 70}[random.below(3)];
    const std::vector<u32> gen = random.bitsets(nodes, facts, 6);
    const std::vector<u32> kill = random.bitsets(nodes, facts, 8);
    for (const Meet meet : {Meet::Union, Meet::Intersection}) {
      const DataflowProblem problem{
          facts, gen, kill, options.direction, meet, random.some(random.below(3), nodes), options.within};
      EXPECT_EQ(graph.dataflow(problem), serial::dataflow(adjacency, problem));
    }
  });
}

TEST_P(Graphs, FindTheDefinitionsThatReachAndTheExpressionsAvailableAroundALoop) {
  // 0 -> 1 -> 2 -> 1, 1 -> 3. Node 0 makes facts 0 and 1; node 2 kills fact 0 and makes fact 2.
  const Graph graph(device(), with_kind_one(4, {{0, 1}, {1, 2}, {2, 1}, {1, 3}}));
  const std::vector<u32> gen = {0b011, 0, 0b100, 0};
  const std::vector<u32> kill = {0, 0, 0b001, 0};
  EXPECT_EQ(graph.dataflow({3, gen, kill}).before, (std::vector<u32>{0, 0b111, 0b111, 0b111}));
  EXPECT_EQ(graph.dataflow({3, gen, kill, Direction::Forward, Meet::Intersection}).before,
            (std::vector<u32>{0, 0b010, 0b010, 0b010}));
}

TEST_P(Graphs, KeepWhatTheEntriesDoNotReachOutOfAnIntersection) {
  // Node 0 makes the fact. Node 2, and the cycle of 3 and 4, which kills it, lead to node 1 as well.
  const Graph graph(device(), with_kind_one(5, {{0, 1}, {2, 1}, {3, 4}, {4, 3}, {4, 1}}));
  const std::vector<u32> gen = {1, 0, 0, 0, 0};
  const std::vector<u32> kill = {0, 0, 0, 0, 1};
  EXPECT_EQ(graph.dataflow({1, gen, kill, Direction::Forward, Meet::Intersection, {0}}).before,
            (std::vector<u32>{0, 1, 0, 0, 0}));
}

TEST_P(Graphs, RunTheDevicesOwnScheduleOnALargerGraph) {
  const u32 nodes = GetParam() == "reference" || is_software(device()) ? 2000 : 60'000;
  RandomGraphs random(3);
  for (int shape = 0; shape < 3; ++shape) {
    const Adjacency adjacency = random.graph(nodes);
    const Graph graph(device(), adjacency);
    Sets queries(40);
    for (std::vector<u32>& seeds : queries) seeds = random.some(2, nodes);
    const std::vector<ReachSummary> summaries = graph.count_batch(queries);
    for (const u32 query : {0, 39}) {
      const Reach expected = serial::reach(adjacency, queries[query]);
      EXPECT_EQ(graph.reach(queries[query]), expected);
      EXPECT_EQ(summaries[query], expected.summary);
    }
    EXPECT_EQ(graph.components(), serial::components(adjacency));
  }
}

TEST_P(Graphs, RecordIntoTheCallersList) {
  RandomGraphs random(4);
  const Adjacency adjacency = random.graph(200);
  const Csr& rows = adjacency.outgoing();
  const std::vector<u32> seeds = random.bitsets(1, 200, 50);
  const auto empty_like = [](std::size_t length) { return device().allocate<u32>(length); };
  const PersistentBfs::Buffers buffers{empty_like(201),
                                       empty_like(rows.targets.size() + 9),
                                       device().upload(rows.labels),
                                       device().upload(seeds),
                                       empty_like(seeds.size()),
                                       empty_like(4)};
  CommandList list(device());
  list.upload(buffers.edge_offsets, rows.offsets)
      .upload(buffers.edge_targets.slice(0, rows.targets.size()), rows.targets);
  PersistentBfs(device()).record(list, buffers, 0b101, 100);
  list.submit();
  const Reach expected = serial::persistent_bfs(rows, seeds, 0b101, 100);
  EXPECT_EQ(buffers.frontier_out.read(), expected.frontier_out);
  EXPECT_EQ(buffers.summary.read(),
            (std::vector<u32>{expected.summary.reached, expected.summary.hops, 1, 1}));
}

TEST(GraphInput, IsRefusedOnTheHost) {
  using Words = std::vector<u32>;
  const auto from_csr = [](Words offsets, Words targets, Words kinds) {
    return refusal([&] { Adjacency::from_csr({offsets, targets, kinds}); });
  };
  EXPECT_EQ(from_csr({0, 1, 2}, {1, 0}, {1, 1}), "no error");
  EXPECT_EQ(from_csr({}, {}, {}), "G001");
  EXPECT_EQ(from_csr({1, 1, 2}, {1, 0}, {1, 1}), "G001");
  EXPECT_EQ(from_csr({0, 3, 2}, {1, 0}, {1, 1}), "G001");
  EXPECT_EQ(from_csr({0, 1, 3}, {1, 0}, {1, 1}), "G001");
  EXPECT_EQ(from_csr({0, 1, 2}, {1, 2}, {1, 1}), "G001");
  EXPECT_EQ(from_csr({0, 1, 2}, {1, 0}, {1}), "G001");
  Words many(5000);
  many[1500] = 1;
  EXPECT_EQ(from_csr({0, 5000}, many, {}), "G001");
  EXPECT_EQ(refusal([] { Adjacency::from_edges(1'000'000'000'000, {}); }), "G002");

  const Device device = open_device("reference");
  const Graph graph(device, with_kind_one(5, {{0, 1}}));
  EXPECT_EQ(refusal([&] { persistent_bfs(graph, Words{0b100000}, 1, 1); }), "G005");
  EXPECT_EQ(refusal([&] { persistent_bfs(graph, Words{1, 0}, 1, 1); }), "G005");
  EXPECT_EQ(refusal([&] { persistent_bfs_batch(graph, Words{1, 1U << 31}, 2, 1, 1); }), "G005");
  EXPECT_EQ(refusal([&] { graph.dataflow({.facts = 1}); }), "G005");
  EXPECT_EQ(refusal([&] { graph.count(Words{5}); }), "G003");
  EXPECT_EQ(refusal([&] { graph.shortest_path(Words{0}, 5); }), "G003");
  EXPECT_EQ(refusal([&] { graph.components({.avoid = {5}}); }), "G003");
  EXPECT_EQ(graph.count(Words{0}).reached, 2);

  const Graph unlabelled(device, Adjacency::from_edges(2, {Words{0}, Words{1}}));
  EXPECT_EQ(refusal([&] { persistent_bfs(unlabelled, Words{1}, 1, 1); }), "G004");
  EXPECT_EQ(refusal([&] { unlabelled.components({.labels = Words{0}}); }), "G004");
}

}  // namespace
}  // namespace lockstep::testing
