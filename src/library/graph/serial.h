// The checkers: each answer of `Graph` by the plainest serial method, straight from its definition.
#pragma once

#include <lockstep/graph.h>

namespace lockstep::graph::serial {

/// `rows.labels` are the edges' masks of kinds.
Reach persistent_bfs(const Csr& rows, std::span<const u32> frontier_in, u32 allow_mask, u32 max_iters);

std::vector<u32> distances(const Adjacency& graph, Graph::Seeds seeds, const SearchOptions& options = {});
Reach reach(const Adjacency& graph, Graph::Seeds seeds, const SearchOptions& options = {});
std::vector<u32> shortest_path(const Adjacency& graph, Graph::Seeds seeds, u32 target,
                               const SearchOptions& options = {});
std::vector<u32> components(const Adjacency& graph, const Subgraph& within = {});
DataflowSolution dataflow(const Adjacency& graph, const DataflowProblem& problem);

}  // namespace lockstep::graph::serial
