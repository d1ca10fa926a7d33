// The layouts that the host shares with the kernels. tables.lk and stage.lk describe them.
#pragma once

#include <lockstep/kit.h>

namespace lockstep::datalog {

/// `Any` is for a kernel that takes sets of all forms.
enum class Form : u8 { Hashed, Dense, Sparse, Any };

/// What a stage's kernel must be able to do, above the two bits for the form of each set.
namespace feature {
enum : u32 { Floats = 16, FloatPower = 32, DenseSink = 64 };
}  // namespace feature

inline constexpr u32 most_matrix_columns = 7;

/// The header of a matrix. Each column's range is its lowest word, its highest digit and that digit's stride.
namespace matrix_word {
enum : u32 { Packed, Salt, Ranges = 3, HeaderSize = Ranges + 3 * most_matrix_columns };
}  // namespace matrix_word

/// The slots of a sparse matrix are a multiple of this many.
inline constexpr u32 slots_of_a_line = 4;

namespace slot_word {
enum : u32 { Row, Hash, Start, Length, Count };
}  // namespace slot_word

/// A stage counts its frames' matches in the low bits of one counter, and the frames in the rest.
inline constexpr u32 match_bits = 40;
inline constexpr u32 sketch_bits = 8;

struct Set {
  Buffer<u32> slots;
  AnyBuffer rows;
  Buffer<u64> matrix;
  u32 size = 0;
  Form form = Form::Hashed;
  LOCKSTEP_FIELDS(slots, rows, matrix, size, form)
};

struct IndexTable {
  Buffer<u32> slots;
  AnyBuffer keys;
  bool is_direct = false;
  LOCKSTEP_FIELDS(slots, keys, is_direct)
};

struct Tables {
  Set a, b;
  IndexTable index;
  AnyBuffer records;
  LOCKSTEP_FIELDS(a, b, index, records)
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
  Buffer<u64> header;
  Buffer<u64> cells;
  LOCKSTEP_FIELDS(frames, offsets, starts, header, cells)
};

}  // namespace lockstep::datalog
