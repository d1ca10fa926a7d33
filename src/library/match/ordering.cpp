// Sorts a window's hits and results.
#include <algorithm>
#include <bit>

#include "library/match/engine.h"

namespace lockstep::match {
namespace {

constexpr u32 tiles = 256;  // As in kernels/order.lk.
constexpr u64 least_keys_of_a_share = 8192;

}  // namespace

// A short list is not worth the sort's launches, nor a small job the time to compile them.
void Engine::sort(const Buffer<u64>& keys, const Buffer<u64>& values) {
  if (keys.size() > tuning.most_sorted_on_host)
    return values.empty() ? algorithms_.sort(list_, keys, keys)
                          : algorithms_.sort(list_, keys, values, keys, values);
  if (keys.size() < 2) return;

  std::vector<u64> host_keys = keys.read();
  std::vector<u64> host_values = values.empty() ? host_keys : values.read();
  std::vector<std::pair<u64, u64>> pairs(keys.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {host_keys[i], host_values[i]};
  std::ranges::sort(pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(host_keys[i], host_values[i]) = pairs[i];
  list_.upload(keys, std::move(host_keys));
  if (!values.empty()) list_.upload(values, std::move(host_values));
}

void Engine::sort_results(const Buffer<u64>& keys, const Buffer<u64>& values, u32 least, u32 most) {
  if (tuning.is_for_gpu || keys.size() <= tuning.most_sorted_on_host) return sort(keys, values);

  const u64 least_key = u64{least} << pattern_bits;
  const u32 shift = pattern_bits + std::bit_width((most - least) / tiles);
  const u64 shares = std::min<u64>(2 * u64{tuning.lanes}, ceil_divide(keys.size(), least_keys_of_a_share));
  const Buffer<u32> both = room(tile_counts_, (shares + 1) * tiles);
  const Buffer<u32> tile_ends = both.slice(0, tiles);
  const Buffer<u32> counts = both.slice(tiles, shares * tiles);
  const Buffer<u64> spare_keys = room(spare_keys_, capacity_).slice(0, keys.size());
  const Buffer<u64> spare_values =
      room(spare_values_, values.empty() ? 0 : capacity_).slice(0, values.size());
  launch(kernel("order.lk", "tally"), keys, least_key, shift, counts);
  launch(kernel("order.lk", "deal"), keys, values, least_key, shift, counts, tile_ends, spare_keys,
         spare_values);
  launch(kernel("order.lk", "merge"), least_key, shift, tile_ends, spare_keys, spare_values, keys, values);
}

}  // namespace lockstep::match
