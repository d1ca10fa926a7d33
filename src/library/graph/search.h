// Records the launches of searches, alone and in batches.
#pragma once

#include "library/graph/engine.h"

namespace lockstep::graph {

inline constexpr u64 summary_words = 4;

/// Any of these may be empty but `frontier_out` and `summary`.
struct SearchBuffers {
  Buffer<u32> frontier_in;
  Buffer<u32> seed_nodes;
  Buffer<u32> frontier_out;
  Buffer<u32> summary;
  Buffer<u32> distances;
};

void record_search(CommandList& list, KernelSet& kernels, const Schedule& schedule, const View& view,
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
