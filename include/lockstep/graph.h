// Reachability and fixpoints on a graph that stays on a device. Every result is the same on every device.
//
// A set of nodes is a bitset: node i is bit i % 32 of word i / 32.
#pragma once

#include <lockstep/adjacency.h>
#include <lockstep/commands.h>

namespace lockstep {

namespace graph {
class Engine;
class Kernels;
struct GraphAccess;
}  // namespace graph

/// The distance of a node that was not reached, and a budget of steps that never ends.
inline constexpr u32 unreached = ~u32{0};
inline constexpr u32 no_hop_limit = ~u32{0};

constexpr u64 bitset_words(u64 bits) { return (bits + 31) / 32; }

/// The part of a graph that a call sees.
struct Subgraph {
  std::optional<std::vector<u32>> labels;  ///< If set, only the edges with one of these labels.
  std::vector<u32> avoid;                  ///< Nodes that no edge enters. A search may still start at one.
};

enum class Direction : u8 { Forward, Backward };

struct SearchOptions {
  Direction direction = Direction::Forward;
  u32 max_hops = no_hop_limit;
  Subgraph within;
};

struct ReachSummary {
  u32 reached = 0;         ///< With the seeds.
  u32 hops = 0;            ///< The greatest distance reached.
  bool changed = false;    ///< Some step added a node.
  bool converged = false;  ///< A step within the budget added none, so depth d needs d + 1 steps.
  friend bool operator==(const ReachSummary&, const ReachSummary&) = default;
};

struct Reach {
  ReachSummary summary;
  std::vector<u32> frontier_out;  ///< The set reached.

  bool contains(u32 node) const { return ((frontier_out.at(node / 32) >> (node % 32)) & 1) != 0; }
  friend bool operator==(const Reach&, const Reach&) = default;
};

struct BatchReach {
  std::vector<ReachSummary> summaries;
  std::vector<u32> frontier_out;  ///< One set after another.
  friend bool operator==(const BatchReach&, const BatchReach&) = default;
};

enum class Meet : u8 { Union, Intersection };

/// `after = gen | (before & ~kill)` at each node, where `before` is the meet of `after` over the nodes that
/// the flow comes from. A union gives the least solution, and an intersection the greatest.
struct DataflowProblem {
  u32 facts = 0;
  std::span<const u32> gen;  ///< A bitset of `facts` bits for each node, one after another.
  std::span<const u32> kill;
  Direction direction = Direction::Forward;
  Meet meet = Meet::Union;
  std::vector<u32> entries;  ///< No fact holds before these, nor before a node that the flow cannot enter.
  Subgraph within;           ///< Nothing flows into or out of a node to avoid.
};

/// Laid out like `gen`. "Before" is in the direction of the flow.
struct DataflowSolution {
  std::vector<u32> before;
  std::vector<u32> after;
  friend bool operator==(const DataflowSolution&, const DataflowSolution&) = default;
};

/// Copies share the resident arrays. Calls from several threads take turns. Each throws `Error` for a node
/// that the graph does not have.
class Graph {
 public:
  using Seeds = std::span<const u32>;
  using Queries = std::span<const std::vector<u32>>;

  /// On the CPU nothing is copied.
  Graph(const Device& device, const Adjacency& adjacency);

  const Device& device() const;
  u32 node_count() const;

  Reach reach(Seeds seeds, const SearchOptions& options = {}) const;
  /// `reach` without fetching the set.
  ReachSummary count(Seeds seeds, const SearchOptions& options = {}) const;

  /// Queries share their visits to edges. A batch too large for the device runs in slices.
  BatchReach reach_batch(Queries queries, const SearchOptions& options = {}) const;
  std::vector<ReachSummary> count_batch(Queries queries, const SearchOptions& options = {}) const;

  /// Each node's hops from the nearest seed, or `unreached`.
  std::vector<u32> distances(Seeds seeds, const SearchOptions& options = {}) const;
  /// The same into a resident buffer with an element for each node.
  ReachSummary distances(const Buffer<u32>& to, Seeds seeds, const SearchOptions& options = {}) const;

  /// The nodes from a seed to `target`, or none if it is not reached. Of the nodes that could precede one,
  /// the path has the least.
  std::vector<u32> shortest_path(Seeds seeds, u32 target, const SearchOptions& options = {}) const;

  /// For each node, the least node that is joined to it by edges in either direction. A node to avoid is
  /// alone.
  std::vector<u32> components(const Subgraph& within = {}) const;

  DataflowSolution dataflow(const DataflowProblem& problem) const;

 private:
  friend graph::GraphAccess;
  explicit Graph(std::shared_ptr<graph::Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<graph::Engine> engine_;
};

/// The set starts as `frontier_in`. Each of up to `max_iters` steps adds the targets of the edges whose
/// label, taken as a mask of kinds, shares a bit with `allow_mask`, and whose source was in the set when the
/// step began. `Adjacency::from_csr` checks the graph; this refuses a set of the wrong length, or with bits
/// past the last node.
Reach persistent_bfs(const Graph& graph, std::span<const u32> frontier_in, u32 allow_mask, u32 max_iters);

/// The same for each of `queries` sets, which lie one after another.
BatchReach persistent_bfs_batch(const Graph& graph, std::span<const u32> frontier_in, u32 queries,
                                u32 allow_mask, u32 max_iters);

/// `persistent_bfs` as a step of the caller's command list, on a graph that earlier steps may have made.
class PersistentBfs {
 public:
  struct Buffers {
    Buffer<u32> edge_offsets;    ///< One more than there are nodes.
    Buffer<u32> edge_targets;    ///< May be longer than the offsets need.
    Buffer<u32> edge_kind_mask;  ///< If empty, every edge is followed.
    Buffer<u32> frontier_in;
    Buffer<u32> frontier_out;
    Buffer<u32> summary;  ///< Gets the four members of `ReachSummary`.
  };

  explicit PersistentBfs(const Device& device);

  /// Adds one launch. The host reads no buffer: malformed ones give an unspecified set, and harm nothing
  /// else.
  void record(CommandList& list, const Buffers& buffers, u32 allow_mask, u32 max_iters) const;

 private:
  std::shared_ptr<graph::Kernels> kernels_;
};

}  // namespace lockstep
