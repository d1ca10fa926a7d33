// The sizes that make up a schedule. No result depends on any of them.
#pragma once

#include <lockstep/parallel.h>

namespace lockstep::parallel {

/// What a workgroup takes at once: each of its subgroups has `rows` rows of 32 elements.
struct TileShape {
  u32 subgroups;
  u32 rows;

  u32 size() const { return subgroups * rows * subgroup_size; }
  /// For elements of this type, with no more registers than 32-bit ones take.
  TileShape holding(Type type) const { return {subgroups, std::max(rows * 4 / size_of(type), 1U)}; }
};

struct Tuning {
  Tuning(const Traits& traits, Schedule schedule);

  bool is_for_gpu;
  /// A long input is cut into at most `most_shares` parts, one for each workgroup, of `least_share` or more.
  u32 most_shares;
  u32 least_share;
  TileShape streaming;  ///< How a workgroup reads its share.

  /// How often a tile asks for an earlier tile's total before it computes that itself.
  u32 polls = 256;
  TileShape scan = {8, 32};
  TileShape compaction = {8, 32};  ///< At most 32 rows.
  u32 sort_rows = 22;              ///< As many as fit into shared memory beside the counters.
  u32 sort_window = 4;
  u32 cached_tile_bytes = 64 << 10;  ///< A CPU reads this much twice.
};

}  // namespace lockstep::parallel
