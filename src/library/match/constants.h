// The numbers on which the host and the kernels under kernels/ must agree, beside those of tables.h.
#pragma once

#include <lockstep/kit.h>

#include <algorithm>

namespace lockstep::match {

/// The counters that the kernels keep for one window. The first two go on counting when their list is full.
struct Totals {
  u64 results = 0;
  u64 hits = 0;
  u64 long_chains = 0;  ///< Not 0 if a chain was given up.

  u64 needed_capacity() const { return std::max(results, hits); }
};
inline constexpr u32 total_words = sizeof(Totals) / sizeof(u64);

/// What a profile counts. The first two go by a pattern's number, and the others by an expression's.
namespace work_counter {
enum : u8 { LiteralPlaces, SharedBytes, Places, QuickBytes, SlowBytes, Count };
}  // namespace work_counter

/// The positions of the text that one byte of the filter's marks covers.
inline constexpr u32 positions_of_a_mark = 4;

/// The search's count of claimed chunks is followed, from this index on, by the chunk of each workgroup.
inline constexpr u32 first_ticket = 1;

/// The rows that a run keeps for the starts of its states: a ring, and room to set aside those of the states
/// that loop and that jump.
inline constexpr u32 run_rows = 3;

/// The tiles into which kernels/order.lk distributes a window's results.
inline constexpr u32 order_tiles = 256;

/// The rounds in which a sweep guesses the entry state of each segment.
inline constexpr u32 sweep_guesses = 4;

/// The automaton configurations that a sweep keeps for each segment.
namespace sweep_row {
enum : u8 {
  TrueEntry,
  Working,                             ///< The rows of the run in progress.
  Entering = Working + run_rows,       ///< The guessed entry state of each round.
  Leaving = Entering + sweep_guesses,  ///< The exit state that follows from each guess.
  Count = Leaving + sweep_guesses
};
}  // namespace sweep_row

/// The same for a sweep with a deterministic automaton.
inline constexpr u32 dfa_guesses = 8;

/// The words that such a sweep keeps for each segment.
namespace segment_note {
enum : u8 { Entry, Frontier, Guessed, Exits = Guessed + dfa_guesses, Count = Exits + dfa_guesses };
}  // namespace segment_note

/// The state that leaves a window follows those that may enter it, one for each `Side` before.
inline constexpr u32 leaving_edge = 4;

/// An expression whose spent work starts from this value is never given up for its work.
inline constexpr u32 exempt = 1U << 31;

/// The files under kernels/, with all of these constants.
kit::Library kernel_library();

}  // namespace lockstep::match
