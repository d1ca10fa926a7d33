// Replaces a file's numeric ids, which may be sparse, by their ranks.
#pragma once

#include "formats/graph/edge_parser.h"
#include "support/thread_pool.h"

namespace lockstep::formats {

template <class Visit>
void for_each_stretch(std::span<Stretch> stretches, ThreadPool& pool, const Visit& visit) {
  pool.parallel_for(stretches.size(), [&](u64 first, u64 last, u32) {
    for (u64 i = first; i < last; ++i) visit(stretches[i]);
  });
}

/// Afterwards every stretch has its nodes in `ends`.
Names number_nodes(std::span<Stretch> stretches, ThreadPool& pool);

}  // namespace lockstep::formats
