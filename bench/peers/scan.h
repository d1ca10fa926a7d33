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

/// As `lockstep::match::Match`.
struct End {
  std::uint64_t file = 0;
  std::uint64_t end = 0;
  std::uint32_t pattern = 0;
};

struct ScanResults {
  std::vector<std::uint64_t> counts;  ///< Each pattern's number of ends.
  std::vector<End> ends;              ///< Sorted.
};

/// `scan_files`: times the compiling, a scan that counts, and one that lists into memory that it has used
/// before.
using ScanPeer = void(const ScanCall& call, const Timer& compile, const Timer& count, const Timer& list,
                      ScanResults& results);

}  // namespace bench
