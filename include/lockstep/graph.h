// Searches, components, orders and fixpoints on a graph that stays on a device. Every result is the same on
// every device.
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

/// The options of a call that takes no bound on its hops.
struct Traversal {
  Direction direction = Direction::Forward;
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
  /// No fact holds before these, nor before a node that no edge enters. An intersection that has entries
  /// avoids the nodes that they do not reach.
  std::vector<u32> entries;
  Subgraph within;  ///< Nothing flows into or out of a node to avoid.
};

/// Laid out like `gen`. "Before" is in the direction of the flow.
struct DataflowSolution {
  std::vector<u32> before;
  std::vector<u32> after;
  friend bool operator==(const DataflowSolution&, const DataflowSolution&) = default;
};

/// The graph of the strong components.
struct Condensation {
  std::vector<u32> components;   ///< For each node, the node of `adjacency` that holds it.
  std::vector<u32> first_nodes;  ///< For each node of `adjacency`, the least node in it. They ascend.
  Adjacency adjacency;           ///< It has no loops, repeats, labels or weights, and its rows ascend.
};

/// An `EdgeList` on a device. Its columns have 32- or 64-bit integers, and the weights may be such floats
/// too.
struct ResidentEdges {
  AnyBuffer sources;
  AnyBuffer targets;
  AnyBuffer labels = {};
  AnyBuffer weights = {};
  std::optional<u64> nodes = {};  ///< Unset: one more than the greatest that occurs.
  bool undirected = false;
};

/// Copies share the resident arrays. Calls from several threads take turns. Each throws `Error` for a node
/// that the graph does not have.
class Graph {
 public:
  using Seeds = std::span<const u32>;
  using Queries = std::span<const std::vector<u32>>;

  /// On the CPU nothing is copied.
  Graph(const Device& device, const Adjacency& adjacency);

  /// Builds the rows on the device, as `Adjacency::from_edges` would on the host. It keeps none of the
  /// buffers.
  static Graph from_edges(const Device& device, const ResidentEdges& edges);

  const Device& device() const;
  u32 node_count() const;
  /// The rows of a graph that was built on its device are fetched at the first call.
  Adjacency adjacency() const;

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

  /// One path for each target, from one search.
  std::vector<std::vector<u32>> shortest_paths(Seeds seeds, std::span<const u32> targets,
                                               const SearchOptions& options = {}) const;

  /// Each node's least sum of weights along a path from a seed, added in the path's order, or infinity. This
  /// and the next three throw `Error` unless every edge has a weight of 0 or more.
  std::vector<f64> weighted_distances(Seeds seeds, const Traversal& traversal = {}) const;
  void weighted_distances(const Buffer<f64>& to, Seeds seeds, const Traversal& traversal = {}) const;

  /// A path along which each node is reached at its weighted distance, or none. Of those it has the fewest
  /// edges, and then the least nodes as in `shortest_path`.
  std::vector<u32> cheapest_path(Seeds seeds, u32 target, const Traversal& traversal = {}) const;
  std::vector<std::vector<u32>> cheapest_paths(Seeds seeds, std::span<const u32> targets,
                                               const Traversal& traversal = {}) const;

  /// For each node, the least node that is joined to it by edges in either direction. A node to avoid is
  /// alone.
  std::vector<u32> components(const Subgraph& within = {}) const;

  /// For each node, the least node that it reaches and that reaches it. A node to avoid is alone.
  std::vector<u32> strong_components(const Subgraph& within = {}) const;
  void strong_components(const Buffer<u32>& to, const Subgraph& within = {}) const;
  /// Its edges lead in the direction of the traversal.
  Condensation condensation(const Traversal& traversal = {}) const;

  /// The nodes by level, and in a level by number. A node's level is the length of the longest path to it.
  /// Throws `Error`, showing what `find_cycle` gives, if there is no such order.
  std::vector<u32> topological_order(const Traversal& traversal = {}) const;
  /// The nodes of one cycle, from its least on, or none.
  std::vector<u32> find_cycle(const Traversal& traversal = {}) const;

  /// For each node, the last other node that lies on every path from the root to it. The root has itself, and
  /// a node without a path has `unreached`. Backward, these are post-dominators.
  std::vector<u32> dominators(u32 root, const Traversal& traversal = {}) const;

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
