// Finds the loops that were a `for` in the source, and bounds their iterations where that is easy.
#pragma once

#include <map>

#include "ir/structure.h"

namespace lockstep::cpu {

inline constexpr u64 unbounded = ~u64{0};

/// The row after the counter compares it with the bound, and the `If` after that leaves the loop.
struct CountedLoop {
  RowId counter;
  RowId first;
  RowId bound;
  u64 most_iterations;

  RowId test() const { return counter + 1; }
  RowId exit() const { return counter + 2; }
};

/// By their `Loop` rows. The program is in SSA form, and may have been predicated.
std::map<RowId, CountedLoop> find_counted_loops(const ProgramData& program, const Structure& structure);

}  // namespace lockstep::cpu
