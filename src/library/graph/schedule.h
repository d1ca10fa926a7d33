// How the graph kernels are run on a device. No choice here changes a result.
#pragma once

#include <lockstep/argument.h>
#include <lockstep/backend.h>

#include <algorithm>

namespace lockstep::graph {

struct Schedule {
  u32 group = 1;          ///< The workgroup size: 1 for scalar code on a CPU, or whole subgroups.
  u32 groups = 0;         ///< The workgroups of a launch. 0: as many as are resident.
  u32 search_groups = 0;  ///< If not 0, replaces `groups` for a single search.
  u32 alone_edges = 0;    ///< One workgroup alone pushes a frontier with at most this many edges.
  u32 thin_edges = 0;     ///< Up to this many edges, a push goes from queue to queue.
  u32 pull_factor = 0;    ///< A pull is taken to cost this many times less for an edge than a push.
  u32 batch_pull_factor = 0;
  u32 chunk_keys = 1;      ///< The nodes and edges in a portion of a sweep.
  u32 fewest_batched = 0;  ///< Fewer queries than this run one at a time.
  u64 batch_bytes = 0;     ///< What one slice of a batch may take.

  /// A slice of a batch stops once it has visited this fraction of the graph for each query, and its
  /// unfinished queries then run one at a time. With 0 it never stops.
  double batch_sweeps = 0;

  /// The strong components of a graph with fewer nodes and edges than this are left to Tarjan's search.
  u64 least_trimmed = 0;
  u32 trim_patience = 4;  ///< `patience` in kernels/trim.lk.
  /// With fewer open nodes that have edges both ways, a CPU leaves all the open ones to Tarjan's search.
  u32 least_contracted = 0;
  /// Levels and dataflow go in rounds of the whole grid, and begin again serially after so many. With 0 they
  /// are serial from the start.
  u32 most_rounds = 0;

  u32 least_narrowed = 1 << 18;  ///< With so many edges, weights that fit a smaller type are kept in it too.

  // These are `Plan` in kernels/stepping.lk.
  u32 most_stepping_rounds = ~u32{0};
  u32 most_passes = 12;  ///< `most_work`, for each node and edge.
  u32 round_edges = 0;
  u32 alone_entries = 0;
  u32 stepping_groups = 0;  ///< If not 0, replaces `groups`.

  bool is_scalar() const { return group == 1; }
  std::optional<Grid> grid() const { return groups == 0 ? std::nullopt : std::optional(Grid{groups}); }
  std::optional<Grid> search_grid() const { return search_groups == 0 ? grid() : Grid{search_groups}; }
  std::optional<Grid> stepping_grid() const { return stepping_groups == 0 ? grid() : Grid{stepping_groups}; }
  /// `chunk_keys` is sized for a subgroup. This is for kernels that give each chunk to one invocation.
  u32 keys_per_invocation() const { return std::max(chunk_keys / (is_scalar() ? 1 : subgroup_size), 16U); }
};

Schedule choose_schedule(const Traits& traits, u64 nodes, u64 edges);

}  // namespace lockstep::graph
