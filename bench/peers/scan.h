// The entry point of a peer that scans files for patterns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "peer.h"

namespace bench {

struct ScanCall {
  std::vector<std::string> patterns;
  bool are_literals = false;
  std::string_view text;
  std::span<const std::uint64_t> file_ends;
  unsigned threads = 1;
};

/// `scan_files`: times the compiling and the scan, and gives each pattern's number of ends.
using ScanPeer = void(const ScanCall& call, const Timer& compile, const Timer& scan,
                      std::vector<std::uint64_t>& counts);

}  // namespace bench
