// The kernels under the race checker, in every schedule.
#include <gtest/gtest.h>
#include <lockstep/check.h>

#include "graph/random_graphs.h"
#include "library/graph/kernels.h"
#include "library/graph/serial.h"

namespace lockstep::testing {
namespace {

using graph::KernelName;
using Words = std::vector<u32>;

constexpr u32 nodes = 140;

class GraphKernels : public ::testing::TestWithParam<u32> {
 protected:
  void expect_clean(KernelName name, std::vector<Argument> arguments) {
    const CheckReport report =
        check(kernels_.get(name, GetParam(), graph::Filter::ByLabel).program(), arguments);
    EXPECT_TRUE(report.passed()) << describe(report.findings.front());
  }

  void expect_clean(std::string_view file, std::string_view name, std::vector<Argument> arguments) {
    const CheckReport report =
        check(kernels_.get(file, name, {GetParam(), graph::Filter::ByLabel}).program(), arguments);
    // These kernels leave lists in no fixed order, which the checker sees as another result.
    for (const Finding& finding : report.findings)
      EXPECT_NE(finding.kind, Finding::Kind::Race) << describe(finding);
  }

  std::vector<Argument> view_and(std::initializer_list<Argument> rest) const {
    const Csr& along = adjacency_.outgoing();
    const Csr& against = adjacency_.incoming();
    std::vector<Argument> arguments = {along.offsets,   along.targets,  along.labels, against.offsets,
                                       against.targets, against.labels, allowed_,     0U,
                                       avoided_};
    arguments.insert(arguments.end(), rest);
    return arguments;
  }

  graph::Kernels kernels_{open_device("reference")};
  RandomGraphs random_{GetParam()};
  Adjacency adjacency_ = random_.graph(nodes);
  Words allowed_ = {~0U, ~0xFFU, 0x3F};
  Words avoided_ = random_.bitsets(1, nodes, 30);
};
INSTANTIATE_TEST_SUITE_P(InGroupsOf, GraphKernels, ::testing::Values(1, 64),
                         ::testing::PrintToStringParamName());

TEST_P(GraphKernels, SearchWithoutRaces) {
  const Words set = random_.bitsets(1, nodes, 100);
  const Words seeds = {3, 70, 3};
  const Words distances(nodes, unreached);
  for (const graph::Schedule& schedule : forced_schedules(GetParam())) {
    for (int shape = 0; shape < 3; ++shape) {
      adjacency_ = random_.graph(nodes);
      expect_clean(KernelName::Search,
                   view_and({set, seeds, 9U, no_hop_limit, schedule.alone_edges, schedule.thin_edges,
                             schedule.pull_factor, distances, std::vector<u64>(2 * nodes)}));
    }
  }
}

TEST_P(GraphKernels, SearchBatchesWithoutRaces) {
  constexpr u32 queries = 70;
  const u32 width = GetParam() == 1 ? 2 : 3;
  const Words sets = random_.bitsets(queries, nodes, 200);
  const Words pairs = {0, 5, 69, 5, 0, 5};
  for (const u32 pull_factor : {0U, 4U, ~0U}) {
    adjacency_ = random_.graph(nodes);
    expect_clean(KernelName::Batch, view_and({queries, sets, pairs, 3U, width, 37U, pull_factor, ~u64{0}}));
  }
  expect_clean(KernelName::Collect,
               {random_.bitsets(nodes, queries, 3), nodes, 3U, queries, Words(4 * queries)});
}

TEST_P(GraphKernels, FindPathsComponentsAndFixpointsWithoutRaces) {
  const Words some_labels = allowed_;
  const Words gen = random_.bitsets(nodes, 40, 6);
  const Words kill = random_.bitsets(nodes, 40, 8);
  for (int shape = 0; shape < 3; ++shape) {
    adjacency_ = random_.graph(nodes);
    allowed_ = some_labels;
    expect_clean(KernelName::Components, view_and({16U}));
    expect_clean(KernelName::Dataflow,
                 view_and({Words{1}, gen, kill, 2U, shape == 1, GetParam() == 1 ? 0U : 1U, 1000U, ~u64{0},
                           Words(gen.size())}));

    const Csr& against = adjacency_.incoming();
    const Words distances = graph::serial::distances(adjacency_, against.targets.first(1));
    u32 farthest = against.targets.front();
    for (u32 node = 0; node < nodes; ++node) {
      if (distances[node] != unreached && distances[node] > distances[farthest]) farthest = node;
    }
    allowed_.assign(3, ~0U);
    expect_clean(KernelName::Path, view_and({distances, farthest, distances[farthest]}));
  }
}

TEST_P(GraphKernels, FindStrongComponentsLevelsAndCostsWithoutRaces) {
  const Words none(nodes);
  const std::vector<u64> room(4 * u64{nodes});
  adjacency_ = random_.layered(nodes, 60);
  expect_clean("trim.lk", "trim", view_and({8U, true, avoided_}));
  expect_clean("contraction.lk", "find_classes", view_and({avoided_, 16U, none, none, none, none}));
  if (GetParam() != 1) expect_clean("order.lk", "levels_in_steps", view_and({100U, none, none, room}));
  for (const u32 alone_entries : {0U, 4U}) {
    expect_clean("stepping.lk", "cheapest_paths",
                 view_and({adjacency_.outgoing().weights, std::vector<u64>(nodes), room, Words{3, 70, 3}, 0.1,
                           9U, 1000U, ~u64{0}, 8U, alone_entries, room}));
  }
}

}  // namespace
}  // namespace lockstep::testing
