// What the stages of a scan share: the device's kernels, tables and memory, and the window that they work on.
#pragma once

#include "library/match/batch.h"
#include "library/match/constants.h"
#include "library/match/tables.h"
#include "library/match/tuning.h"

namespace lockstep::match {

/// The generic arguments of the kernels.
struct KernelShape {
  u32 search_group;
  u32 confirm_group;
  u32 stage;  ///< The length of the array in which an invocation gathers its results.
};

// The structs with `LOCKSTEP_FIELDS` are the kernels' records of the same names.

struct Automata {
  Buffer<u32> headers;
  Buffer<u64> data;
  Buffer<u8> class_maps;
  LOCKSTEP_FIELDS(headers, data, class_maps)
};

struct Grams {
  u32 fold;
  Buffer<u64> tier_masks;
  Buffer<u32> buckets;
  Buffer<u64> entries, data;
  Buffer<u8> class_maps;
  Buffer<u16> glance_steps;
  LOCKSTEP_FIELDS(fold, tier_masks, buckets, entries, data, class_maps, glance_steps)
};

/// The arrays of `Tables` that the kernels read.
struct ResidentTables {
  /// The tables must outlast this, since a CPU reads them in place.
  ResidentTables(const Device& device, const Tables& tables);

  Automata automata;
  Grams grams;
  Buffer<u64> string_sieve, fine_sieve, coarse_sieve, prefixes;
  Buffer<u32> filter, unfiltered;
};

/// The slots of `Workspace::scratch`.
enum class Slot : u8 {
  FileEnds,
  Hits,
  Marks,
  ChunkTickets,
  Begins,
  Starts,  ///< Confirming and sweeping share this slot, since they never run at once.
  SweptRegexes,
  Frontiers,
  Notes,
  TileCounts,
  SpareKeys,
  SpareValues,
  EvenKeys,
  OddKeys,
  EvenStarts,
  OddStarts
};

struct Workspace {
  Workspace(const Device& device, const Tables& host_tables, const Tuning& sizes);

  void record(kit::Launch&& launch);
  /// Runs the list, and empties it.
  void submit();

  const Tables& tables;
  const Tuning& tuning;
  const KernelShape shape;
  const ResidentTables resident;
  kit::KernelSet kernels;
  kit::ScratchPool scratch;
  CommandList list;
};

/// The live states of all expressions at one position, and for spans their starts: `CarryIn` or `CarryOut`.
struct Carry {
  Buffer<u64> states;
  Buffer<u64> starts;
  LOCKSTEP_FIELDS(states, starts)
};

struct Found {
  Mode mode = Mode::Ends;
  Buffer<u64> keys;
  Buffer<u64> starts;
  Buffer<u64> totals;  ///< A `Totals`.
  u32 patterns;
  u32 count_rows;
  Buffer<u64> counts;  ///< Rows with one for each pattern, which add up.
  Buffer<u64> recent;  ///< A cache of the occurrences that have been listed.
  Buffer<u64> work;    ///< For a profile, the counters of `work_counter`. Otherwise it is empty.
  LOCKSTEP_FIELDS(mode, keys, starts, totals, patterns, count_rows, counts, recent, work)
};

/// What confirming may take for one expression, in bytes of text: in one chain, and in all of a window's.
struct Limits {
  u32 longest_chain;
  u32 most_spent;
  Buffer<u32> spent;
  LOCKSTEP_FIELDS(longest_chain, most_spent, spent)
};

/// The buffers that pass from one stage to the next.
struct WindowBuffers {
  Buffer<u64> hits;
  Found found;
  Buffer<u32> is_swept;  ///< One for each expression.
  Buffer<u32> spent;     ///< For each expression, the work of confirming it in this window.
  Carry entering;        ///< At the window's first position.
  Carry leaving;         ///< At the window's last position.
};

/// The part of a batch that one round of launches covers. It owns the matches that end in (first, last].
struct Window {
  const Batch& batch;
  Buffer<u32> file_ends;
  Mode mode;
  u32 first;
  u32 last;
  bool goes_on;  ///< No file ends at `last`.
  const Buffer<u8>& text = batch.text;
  u64 origin = batch.origin;
  LOCKSTEP_FIELDS(text, file_ends, origin, first, last)

  u32 length() const { return last - first; }
  bool finds_spans() const { return mode == Mode::Spans; }
};

}  // namespace lockstep::match
