// The entry points of the peers of `accumulate` and `append`, whose results depend on the order of their
// atomics.
#pragma once

#include "peer.h"

namespace bench {

struct ScatterCall {
  const std::uint32_t* indices = nullptr;
  const void* values = nullptr;
  std::size_t count = 0;   ///< A multiple of 1,024.
  void* totals = nullptr;  ///< Receives the outcome of one run from zeros.
  std::size_t cells = 0;
  unsigned threads = 0;  ///< For CPU peers.
};

/// `scatter_add_f32` and `scatter_add_f64`: `totals[indices[i]] += values[i]`, with the platform's atomic.
using ScatterPeer = void(const ScatterCall& call, const Timer& timer);

/// `append_below`: lists the values below `limit`, at places from an atomic counter. Gives their number.
using AppendPeer = std::size_t(const std::uint32_t* values, std::size_t count, std::uint32_t limit,
                               unsigned threads, const Timer& timer);

}  // namespace bench
