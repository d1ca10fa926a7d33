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
std::vector<u32> strong_components(const Adjacency& graph, const Subgraph& within = {});
/// Each edge as the least nodes of its two components, in ascending order.
std::vector<std::array<u32, 2>> condensed_edges(const Adjacency& graph, const Traversal& traversal = {});
/// Nothing if there is a cycle.
std::optional<std::vector<u32>> topological_order(const Adjacency& graph, const Traversal& traversal = {});
std::vector<u32> find_cycle(const Adjacency& graph, const Traversal& traversal = {});
std::vector<u32> dominators(const Adjacency& graph, u32 root, const Traversal& traversal = {});
std::vector<f64> weighted_distances(const Adjacency& graph, Graph::Seeds seeds,
                                    const Traversal& traversal = {});
std::vector<u32> cheapest_path(const Adjacency& graph, Graph::Seeds seeds, u32 target,
                               const Traversal& traversal = {});
DataflowSolution dataflow(const Adjacency& graph, const DataflowProblem& problem);

}  // namespace lockstep::graph::serial
