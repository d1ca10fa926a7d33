// The peers of the parallel building blocks.
#pragma once

#include "peer.h"

namespace bench {

struct ParallelCall {
  const std::uint32_t* values = nullptr;  ///< For a float sum, the bits of floats.
  const std::uint8_t* flags = nullptr;    ///< For compaction.
  std::size_t count = 0;
  std::uint32_t* results = nullptr;  ///< Has room for `count`.
  unsigned threads = 0;              ///< For CPU peers.
  bool with_transfers = false;       ///< For GPU peers: time the uploads and the read too.
};

/// `parallel_sum`, `parallel_float_sum`, `parallel_prefix_sum` (inclusive), `parallel_compact` and
/// `parallel_sort`. Gives the number of results.
using ParallelPeer = std::size_t(const ParallelCall& call, const Timer& timer);

}  // namespace bench
