#include "library/match/ordering.h"

#include <bit>

namespace lockstep::match {
namespace {

constexpr u64 least_keys_of_a_share = 8192;

}  // namespace

Ordering::Ordering(Workspace& workspace)
    : work_(workspace),
      algorithms_(work_.list.device(), work_.tuning.is_for_gpu ? kit::Schedule::Gpu : kit::Schedule::Cpu) {}

// The host sorts a short list, which is worth neither the radix sort's launches nor the time to compile them.
void Ordering::sort(const Buffer<u64>& keys, const Buffer<u64>& values) {
  if (keys.size() > work_.tuning.most_sorted_on_host)
    return values.empty() ? algorithms_.sort(work_.list, keys, keys)
                          : algorithms_.sort(work_.list, keys, values, keys, values);
  if (keys.size() < 2) return;

  std::vector<u64> host_keys = keys.read();
  std::vector<u64> host_values = values.empty() ? host_keys : values.read();
  std::vector<std::pair<u64, u64>> pairs(keys.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {host_keys[i], host_values[i]};
  std::ranges::sort(pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(host_keys[i], host_values[i]) = pairs[i];
  work_.list.upload(keys, std::move(host_keys));
  if (!values.empty()) work_.list.upload(values, std::move(host_values));
}

void Ordering::sort_results(const Buffer<u64>& keys, const Buffer<u64>& values, u32 least, u32 most,
                            u64 capacity) {
  if (work_.tuning.is_for_gpu || keys.size() <= work_.tuning.most_sorted_on_host) return sort(keys, values);

  const u64 least_key = u64{least} << pattern_bits;
  const u32 shift = pattern_bits + std::bit_width((most - least) / order_tiles);
  const u64 shares =
      std::min<u64>(2 * u64{work_.tuning.lanes}, ceil_divide(keys.size(), least_keys_of_a_share));
  const Buffer<u32> both = work_.scratch.take<u32>(Slot::TileCounts, (shares + 1) * order_tiles);
  const Buffer<u32> tile_ends = both.slice(0, order_tiles);
  const Buffer<u32> counts = both.slice(order_tiles, shares * order_tiles);
  const Buffer<u64> spare_keys = work_.scratch.take<u64>(Slot::SpareKeys, capacity).slice(0, keys.size());
  const Buffer<u64> spare_values =
      work_.scratch.take<u64>(Slot::SpareValues, values.empty() ? 0 : capacity).slice(0, values.size());
  work_.record(kit::Launch(work_.kernels.get("order.lk", "tally"),
                           {{"keys", keys}, {"least", least_key}, {"shift", shift}, {"counts", counts}}));
  work_.record(kit::Launch(work_.kernels.get("order.lk", "deal"), {{"keys", keys},
                                                                   {"values", values},
                                                                   {"least", least_key},
                                                                   {"shift", shift},
                                                                   {"counts", counts},
                                                                   {"tile_ends", tile_ends},
                                                                   {"dealt_keys", spare_keys},
                                                                   {"dealt_values", spare_values}}));
  work_.record(kit::Launch(work_.kernels.get("order.lk", "merge"), {{"least", least_key},
                                                                    {"shift", shift},
                                                                    {"tile_ends", tile_ends},
                                                                    {"dealt_keys", spare_keys},
                                                                    {"dealt_values", spare_values},
                                                                    {"keys", keys},
                                                                    {"values", values}}));
}

}  // namespace lockstep::match
