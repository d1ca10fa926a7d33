// The layouts that the host shares with the kernels. tables.lk and stage.lk describe them.
#pragma once

#include <lockstep/kit.h>

namespace lockstep::datalog {

/// The header of a bit matrix. The lowest values take two words each.
namespace bits_word {
enum : u32 { LowestRow = 0, LowestColumn = 2, RowCount = 4, RowWords, HeaderSize = 16 };
}  // namespace bits_word

namespace slot_word {
enum : u32 { Row, Hash, Start, Length, Count };
}  // namespace slot_word

/// A stage counts its frames' matches in the low bits of one counter, and the frames in the rest.
inline constexpr u32 match_bits = 40;
inline constexpr u32 sketch_bits = 6;

struct Table {
  Buffer<u32> slots;
  AnyBuffer rows;
  u32 size = 0;
  bool is_bits = false;
  LOCKSTEP_FIELDS(slots, rows, size, is_bits)
};

struct Tables {
  Table a, b, c;
  AnyBuffer records;
  LOCKSTEP_FIELDS(a, b, c, records)
};

struct Source {
  AnyBuffer frames;
  Buffer<u64> offsets;
  Buffer<u32> starts;
  AnyBuffer matches;
  u64 first = 0;
  LOCKSTEP_FIELDS(frames, offsets, starts, matches, first)
};

struct Sink {
  AnyBuffer frames;
  Buffer<u64> offsets;
  Buffer<u32> starts;
  Buffer<u32> bits;
  LOCKSTEP_FIELDS(frames, offsets, starts, bits)
};

}  // namespace lockstep::datalog
