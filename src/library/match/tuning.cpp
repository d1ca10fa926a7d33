#include "library/match/tuning.h"

#include <algorithm>

namespace lockstep::match {

Tuning::Tuning(const Traits& traits, parallel::Schedule schedule)
    : is_for_gpu(kit::is_for_gpu(traits, schedule)),
      window_bytes(is_for_gpu ? 512 << 20 : std::min(8 * traits.compute_units, 256U) << 20),
      batch_bytes(is_for_gpu ? 32 << 20 : std::min(traits.compute_units, 16U) << 20),
      capacity(is_for_gpu ? 1 << 22 : 1 << 21),
      mark_rounds(is_for_gpu ? 64 : 512),
      searchers(traits.compute_units * (is_for_gpu ? 6 : 4)),
      tile_bytes(is_for_gpu ? 8192 : 4096),
      tile_rounds(is_for_gpu ? 8 : 16),
      block_bytes(is_for_gpu ? 512 : 4096),
      workers(traits.compute_units * (is_for_gpu ? 512 : 16)),
      probe_every(is_for_gpu ? 1 : 16),
      lanes(traits.compute_units * (is_for_gpu ? 512 : 1)),
      shortest_segment(is_for_gpu ? 512 : 16 << 10),
      most_sweep_bytes(most_start_bytes) {
  const kit::DeviceClass device_class = kit::class_of(traits);
  if (device_class == kit::DeviceClass::SoftwareGpu) {
    // Such a driver limits the size of a buffer, and may cut long loops short.
    batch_bytes /= 4;
    searchers = ~u32{0};
  } else if (device_class == kit::DeviceClass::Gpu) {
    most_sweep_bytes = std::clamp(traits.memory_bytes / 32, most_start_bytes, u64{1} << 30);
  }
}

}  // namespace lockstep::match
