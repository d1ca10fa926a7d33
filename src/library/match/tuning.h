// The sizes of a scan, none of which changes its results.
#pragma once

#include <lockstep/parallel.h>

namespace lockstep::match {

/// The memory for the starts of live states, over all invocations that confirm hits.
inline constexpr u64 most_start_bytes = u64{32} << 20;

struct Tuning {
  Tuning(const Traits& traits, parallel::Schedule schedule);

  bool is_for_gpu;
  u32 window_bytes;  ///< The most text that one round of launches covers.
  u32 batch_bytes;   ///< The text that is copied at once, into a stream or to a device.
  u32 batch_files = 1 << 14;
  u32 capacity;          ///< The most hits, and the most results, of one window.
  u32 mark_rounds;       ///< The marks of an invocation in one chunk: a multiple of 8.
  u32 searchers;         ///< The workgroups that share the chunks of a window.
  u32 tile_bytes;        ///< The text that a workgroup sifts at once: a multiple of 1,024.
  u32 tile_rounds;       ///< The most tiles of a workgroup.
  u32 block_bytes;       ///< The text that one hit covers, for an expression without grams.
  u32 workers;           ///< The invocations that share the hits.
  u32 probe_every;       ///< One in so many hits is tested for whether it can start a chain.
  u32 lanes;             ///< The invocations that run at once.
  u32 shortest_segment;  ///< The least bytes in a segment of a sweep.
  u64 most_sweep_bytes;  ///< The memory for the configurations of one sweep.
  u32 least_spent =
      1 << 15;  ///< The work on an expression in a window that is worth its deterministic automaton.
  u32 most_sorted_on_host = 2048;
  u32 least_taken_aside = 1 << 14;         ///< The results of a window that are worth another thread.
  u64 backlog_block_bytes = u64{8} << 20;  ///< Waiting spans past two of these go to a file.
  /// Sees each launch, once the commands before it have run.
  std::function<void(const Kernel&, std::span<const Argument>)> before_launch;
};

}  // namespace lockstep::match
