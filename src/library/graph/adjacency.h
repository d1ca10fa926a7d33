// Building and checking compressed sparse rows on the host.
#pragma once

#include <lockstep/adjacency.h>

#include "support/thread_pool.h"

namespace lockstep::graph {

struct AdjacencyAccess {
  /// The rows must have passed `check_csr`. Equal rows make an undirected graph.
  static Adjacency adopt(const Csr& outgoing, const Csr& incoming, std::shared_ptr<const void> owner) {
    return {outgoing, incoming, std::move(owner)};
  }
};

/// G001.
Error malformed_graph(std::string message);

/// Throws G001 unless each edge or none has a label, and likewise a weight.
void check_column_lengths(u64 edges, u64 labels, u64 weights);

/// Throws G002 past the limits. `arcs` counts an undirected edge twice.
void check_graph_size(u64 nodes, u64 arcs);

/// Throws G001 unless every index in the rows is in range.
void check_csr(const Csr& rows, ThreadPool& pool);

/// The position of the first value that is `bound` or more.
std::optional<u64> first_out_of_range(std::span<const u32> values, u64 bound, ThreadPool& pool);

/// The edges of all the lists, whose ends must be below `nodes`. A row keeps the order of the lists.
Adjacency build_adjacency(u64 nodes, std::span<const EdgeList> lists, bool undirected, ThreadPool& pool);

}  // namespace lockstep::graph
