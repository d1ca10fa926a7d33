// Texts with the graph or the refusal that each must give.
#pragma once

#include <fmt/core.h>
#include <lockstep/graph_file.h>

#include <set>

#include "graph/files.h"

namespace lockstep::testing {

inline std::multiset<std::string> arcs_of(const GraphFile& file, bool incoming) {
  const Csr& rows = incoming ? file.adjacency.incoming() : file.adjacency.outgoing();
  std::multiset<std::string> arcs;
  for (u32 node = 0; node < file.nodes.size(); ++node) {
    for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1]; ++edge) {
      const u32 other = rows.targets[edge];
      arcs.insert(file.nodes[incoming ? other : node] + ">" + file.nodes[incoming ? node : other] +
                  (rows.labels.empty() ? "" : "/" + file.labels[rows.labels[edge]]) +
                  (rows.weights.empty() ? "" : fmt::format("={}", rows.weights[edge])));
    }
  }
  return arcs;
}

// "NODES EDGES: A>B/LABEL=WEIGHT ..."
inline std::string describe(const GraphFile& file) {
  const std::multiset<std::string> arcs = arcs_of(file, false);
  EXPECT_EQ(arcs, arcs_of(file, true));
  std::string text = fmt::format("{} {}:", file.nodes.size(), file.listed_edges);
  for (const std::string& arc : arcs) text += " " + arc;
  return text;
}

inline std::string outcome(const std::string& path, const GraphFileOptions& options) {
  std::string description;
  const std::string code = refusal([&] { description = describe(read_graph(path, options)); });
  return description.empty() ? code : description;
}

struct Case {
  std::string_view text;
  std::string_view expected;
  GraphFileOptions options = {};
  std::string_view name = "graph.txt";
};

// Each case also gzipped, and each graph also saved and opened again.
inline void check(std::initializer_list<Case> cases) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.text);
    const std::string path = scratch_file(test.name, test.text);
    const std::string got = outcome(path, test.options);
    EXPECT_EQ(got, test.expected);
    EXPECT_EQ(outcome(gzipped_file(test.name, test.text), test.options), got);
    if (got.front() > '9') continue;
    save_graph(scratch_path("saved"), read_graph(path, test.options));
    EXPECT_EQ(outcome(scratch_path("saved"), {}), got);
  }
}

inline constexpr std::string_view chain = "3 2: 1>2 2>3";
inline constexpr std::string_view named_chain = "3 2: a>b b>c";
inline constexpr std::string_view two_way_chain = "3 2: 1>2 2>1 2>3 3>2";

}  // namespace lockstep::testing
