// A graph in the host's memory, as compressed sparse rows. Nodes are numbered from 0.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <memory>
#include <span>

namespace lockstep {

namespace limits {
inline constexpr u64 graph_nodes = 2'000'000'000;
/// Nodes plus edges, an undirected edge counting twice.
inline constexpr u64 graph_size = 4'000'000'000;
}  // namespace limits

/// The edges of node i are `offsets[i]` up to `offsets[i + 1]`. It owns nothing.
struct Csr {
  std::span<const u32> offsets;
  std::span<const u32> targets;
  std::span<const u32> labels;        ///< One for each edge, or none.
  std::span<const f64> weights = {};  ///< Likewise.
};

/// Edge i leads from `sources[i]` to `targets[i]`. It owns nothing.
struct EdgeList {
  std::span<const u32> sources;
  std::span<const u32> targets;
  std::span<const u32> labels;        ///< One for each edge, or none.
  std::span<const f64> weights = {};  ///< Likewise.
};

struct AdjacencyOptions {
  bool undirected = false;  ///< Each edge leads both ways.
  u32 threads = 0;          ///< 0: as many as the process may run.
};

namespace graph {
struct AdjacencyAccess;
}

/// Every node's edges, both ways. It is immutable and well formed, and copies share the arrays.
class Adjacency {
 public:
  /// These throw `Error` for lengths that do not fit, an edge to no node, or a graph past the limits.
  /// Loops and parallel edges are kept. Weights are checked only by the searches that use them.
  static Adjacency from_edges(u64 nodes, const EdgeList& edges, const AdjacencyOptions& options = {});
  static Adjacency from_csr(const Csr& outgoing, const AdjacencyOptions& options = {});

  u32 node_count() const { return static_cast<u32>(outgoing_.offsets.size() - 1); }
  const Csr& outgoing() const { return outgoing_; }
  /// Its `targets` are the edges' sources. In an undirected graph it is `outgoing`.
  const Csr& incoming() const { return incoming_; }
  bool is_undirected() const { return incoming_.offsets.data() == outgoing_.offsets.data(); }

  /// The same graph with each edge leading both ways.
  Adjacency undirected(u32 threads = 0) const;

 private:
  friend graph::AdjacencyAccess;
  Adjacency(const Csr& outgoing, const Csr& incoming, std::shared_ptr<const void> owner)
      : outgoing_(outgoing), incoming_(incoming), owner_(std::move(owner)) {}

  Csr outgoing_;
  Csr incoming_;
  std::shared_ptr<const void> owner_;
};

}  // namespace lockstep
