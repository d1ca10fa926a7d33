// The graphs that searches are timed on.
#pragma once

#include <lockstep/adjacency.h>

#include <vector>

#include "harness/data.h"

namespace bench {

struct Edges {
  Words sources;
  Words targets;
};

/// 2^scale nodes with 16 edges each, by Graph500's parameters, with the ids shuffled.
Edges kronecker_edges(unsigned scale);

/// Those edges made symmetric, with loops and duplicates dropped and each row sorted.
lockstep::Adjacency kronecker_graph(unsigned scale);

/// Each node is joined to its four neighbours.
lockstep::Adjacency grid_graph(lockstep::u32 side);

/// The same undirected graph with whole weights from 1 to 255, as GAP gives its own.
lockstep::Adjacency with_weights(const lockstep::Adjacency& graph);

/// Distinct random nodes that have an edge.
std::vector<lockstep::u32> random_sources(const lockstep::Adjacency& graph, std::size_t count);

}  // namespace bench
