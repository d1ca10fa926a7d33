// The `f32` accumulations of one thread. Generated code only stores their vectors here, which takes it a few
// instructions. One loop then adds them to the planes, as `lower/accumulate.lk` would.
#pragma once

#include "backends/cpu/abi.h"

namespace lockstep::cpu {

struct SumQueue {
  static constexpr u32 capacity = 1024;
  static constexpr u32 no_cell = ~u32{0};  ///< That of a lane which adds nothing. Its addend is 0.

  /// `own` is the queue's argument, which follows those of its planes and marks. `target` may be unaligned.
  SumQueue(const Argument* own, const std::byte* target);

  /// Empties it.
  static void flush(SumQueue* queue) noexcept;

  // Generated code uses these, and calls `flush` once there is no room for another vector.
  std::array<u32, capacity + 2 * subgroup_size> cells;
  std::array<u32, capacity + 2 * subgroup_size> addends;
  u32 count = 0;
  void (*flusher)(SumQueue*) noexcept = flush;

  static constexpr u32 plane_count = 13;
  const std::byte* target;
  u64 length;
  u64 resident;
  bool is_shared;
  u8* marks;
  std::array<i64*, plane_count> planes{};  ///< Null for one that has no memory.
  std::array<i64*, plane_count> carries{};
  u32 first_quick_plane = 0;  ///< Of the usual planes and their neighbours, which lie one after another.
  u32 quick_planes = 0;
};

}  // namespace lockstep::cpu
