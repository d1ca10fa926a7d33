// Records the launches of searches, alone and in batches.
#pragma once

#include "library/graph/engine.h"

namespace lockstep::graph {

/// The `u32` elements that `SearchBuffers::queue` needs: two for each node and for each piece of edges.
inline u64 queue_words(const ResidentRows& rows) {
  return 2 * (rows.offsets.size() + rows.targets.size() / piece_edges);
}

/// `Seeds` in kernels/search.lk. Any of them may be left out.
struct SearchSeeds {
  Buffer<u32> set;
  Buffer<u32> nodes;
  u32 node = unreached;
  LOCKSTEP_FIELDS(set, nodes, node)
};

/// The distances may be left out.
struct SearchBuffers {
  SearchSeeds seeds;
  Buffer<u32> frontier_out;
  Buffer<u32> summary;
  Buffer<u32> distances;
  Buffer<u32> queue;
};

/// The call's buffers for a search from these nodes, which must last until it is submitted.
SearchBuffers buffers_for(Call& call, std::span<const u32> seeds);

void record_search(CommandList& list, Kernels& kernels, const Schedule& schedule, const View& view,
                   const SearchBuffers& buffers, u32 max_iters);

/// The seeds of `count` queries: either a list of nodes for each, or a set for each.
struct QuerySeeds {
  u64 count = 0;
  std::span<const std::vector<u32>> lists;
  std::span<const u32> sets;
};

ReachSummary summary_of(std::span<const u32> words);

/// The seeds have been checked. Without `wants_sets` the result has only the summaries.
BatchReach run_queries(Call& call, const QuerySeeds& seeds, u32 max_iters, bool wants_sets);

}  // namespace lockstep::graph
