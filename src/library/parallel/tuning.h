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

  /// For tests and measurements with other sizes.
  Algorithms on(const Device& device) const { return {device, *this}; }

  bool is_for_gpu;
  /// A long input is cut into at most `most_shares` parts, one for each workgroup, of `least_share` or more.
  u32 most_shares;
  u32 least_share;
  TileShape streaming;  ///< How a workgroup reads its share.

  /// How often a tile asks for an earlier tile's total before it computes that itself.
  u32 polls = 256;
  // These were the fastest on Hopper. With larger workgroups, fewer tiles are in flight while others look
  // back.
  TileShape scan = {4, 32};
  TileShape compaction = {8, 24};  ///< At most 32 rows.
  u32 sort_rows = 18;              ///< At most 22 fit into shared memory.
  u32 sort_window = 4;
  u32 cached_tile_bytes = 64 << 10;  ///< A CPU reads this much twice.
  /// A CPU thread's sort gathers this much in its cache, as far as the input's length pays for the slots.
  u32 staged_bytes = 272 << 10;
  u32 elements_for_a_slot = 12;
};

}  // namespace lockstep::parallel
