// The last stage of a window. It brings the findings to the host.
#pragma once

#include "library/match/workspace.h"
#include "support/host_memory.h"

namespace lockstep::match {

/// One window's findings, with the memory that holds them.
struct Output {
  /// Sets the findings' `keys` and `starts`. Another thread may call this while the next window is scanned.
  void bring_to_host(const Device& device);

  Buffer<u64> keys;
  Buffer<u64> starts;
  HostBlock host;
  Findings findings;
};

/// Appends the start of each live state that may still extend a match.
void read_live_starts(const Tables& tables, const Carry& carry, std::vector<LiveStart>& live);

}  // namespace lockstep::match
