// The entry point of a peer that searches graphs.
#pragma once

#include <vector>

#include "peer.h"

namespace bench {

/// An undirected graph as compressed sparse rows, and where to start.
struct SearchCall {
  std::size_t nodes = 0;
  const std::uint32_t* offsets = nullptr;
  const std::uint32_t* targets = nullptr;
  std::vector<std::uint32_t> sources;
  /// Takes the distances after each source's searches, with all ones for a node not reached.
  std::function<void(const std::vector<std::uint32_t>&)> check;
};

/// `graph_search`: hands `timer` one search from each source in turn.
using SearchPeer = void(const SearchCall& call, const Timer& timer);

}  // namespace bench
