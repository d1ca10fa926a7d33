// Finds accesses to adjacent elements, as those to the parts of a vector or a record are. One by one each
// would be a gather or a scatter. Together they move larger items, or even one consecutive stretch.
#pragma once

#include <map>
#include <set>

#include "lower/stages.h"

namespace lockstep::cpu {

inline constexpr u32 most_stores_in_a_group = 8;

struct AdjacentAccesses {
  /// For each store of a group, all of them in the order of their elements. They have one guard, and nothing
  /// between them touches their array or branches, so the last can stand for all.
  std::map<RowId, std::vector<RowId>> store_groups;
  /// For both gathers of a pair, the one of the lower element and that of the higher. They read words that
  /// never change, and the earlier one dominates the other, so it can stand for both.
  std::map<RowId, std::array<RowId, 2>> load_pairs;
  /// A workgroup of several rows touches a short piece of many rows of a buffer, which the processor does not
  /// prefetch. This has one access for each such piece, unless the work of nested loops hides the wait.
  std::set<RowId> stream_heads;
};

AdjacentAccesses find_adjacent_accesses(const lower::Predicated& code);

}  // namespace lockstep::cpu
