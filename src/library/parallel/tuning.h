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

/// A GPU's workgroup has `down` x `across` invocations, each with `rows` x `columns` elements of a matrix
/// product.
struct ProductTile {
  u32 down;
  u32 across;
  u32 rows;
  u32 columns;
  u32 slices;  ///< It loads this many times 8 terms at once.
  u32 speed;   ///< On whole tiles, in percent of the fastest shape's.

  u32 height() const { return down * rows; }
  u32 width() const { return across * columns; }
};

struct Tuning {
  Tuning(const Traits& traits, Schedule schedule);

  /// For tests and measurements with other sizes.
  Algorithms on(const Device& device) const { return {device, *this}; }

  bool is_for_gpu;
  u32 compute_units;
  u32 vector_bytes;  ///< Of a CPU's registers.
  /// A long input is cut into at most `most_shares` parts, one for each workgroup, of `least_share` or more.
  u32 most_shares;
  u32 least_share;
  TileShape streaming;  ///< How a workgroup reads its share.

  /// How often a tile asks for an earlier tile's total before it computes that itself.
  u32 polls = 256;
  // These were the fastest on Hopper. With larger workgroups, fewer tiles are in flight while others look
  // back.
  TileShape scan = {4, 32};
  TileShape float_scan = {4, 32};  ///< Powers of two.
  TileShape compaction = {8, 24};  ///< At most 32 rows.
  u32 sort_rows = 18;              ///< At most 22 fit into shared memory.
  u32 sort_window = 4;
  u32 cached_tile_bytes = 64 << 10;  ///< A CPU reads this much twice.
  /// A CPU thread's sort gathers this much in its cache, as far as the input's length pays for the slots.
  u32 staged_bytes = 272 << 10;
  u32 elements_for_a_slot = 12;
  /// From these lengths on, one CPU thread, or several, first deal keys without values into buckets.
  u32 least_split_alone = 1 << 18;
  u32 least_split = 1 << 16;
  u32 sample_length = 4096;
  /// A CPU's sorting network usually takes this many vectors of 32-bit keys, and at most this many keys.
  u32 network_rows = vector_bytes;
  u32 longest_network = 4096;

  std::vector<ProductTile> f32_tiles = {{16, 8, 8, 16, 1, 100}, {16, 8, 4, 8, 2, 85}, {8, 8, 4, 4, 4, 60}};
  std::vector<ProductTile> f64_tiles = {{16, 8, 4, 8, 1, 100}, {8, 8, 4, 4, 2, 70}};
  u32 busy_product = compute_units * (is_for_gpu ? 8192 : 1024);  ///< A smaller result is split by its terms.
  u32 product_burst = is_for_gpu ? 16 : 1;  ///< The loads that an invocation with one element has in flight.
  u32 panel_bytes = 512 << 10;       ///< A CPU thread keeps this much of the right factor in its cache.
  u32 least_product_work = 1 << 20;  ///< The multiplications that pay for waking a CPU thread.
};

}  // namespace lockstep::parallel
