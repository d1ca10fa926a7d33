// A set of tuples as bits, dense or in sparse blocks. tables.lk has the layouts.
#pragma once

#include <limits>

#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

/// Bounds on a column's words, read as signed numbers.
struct Interval {
  i64 lowest = std::numeric_limits<i64>::max();
  i64 highest = std::numeric_limits<i64>::min();

  bool is_empty() const { return lowest > highest; }
  u64 highest_offset() const { return static_cast<u64>(highest) - static_cast<u64>(lowest); }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// An interval for each column.
using Box = std::vector<Interval>;

/// Takes rows or frames, and their number.
using Consumer = std::function<void(const AnyBuffer&, u64)>;

class Matrix {
 public:
  /// Nothing if the box allows no dense matrix.
  static std::optional<u64> dense_bytes(const Box& box);
  static bool can_be_sparse(const Box& box);

  /// The box must hold every tuple that the matrix will get.
  Matrix(Kernels& kernels, Form form, Box box);

  Form form() const { return form_; }
  const Box& box() const { return box_; }
  /// The header and then the bits.
  const Buffer<u32>& words() const { return words_; }
  const Buffer<u32>& header() const { return header_; }
  const Buffer<u32>& bits() const { return bits_; }

  /// Gives the number of new tuples, and writes them to `added` unless that is empty.
  u64 insert(const AnyBuffer& tuples, u32 count, const AnyBuffer& added);
  /// `rows` must have room for all tuples.
  void list(const AnyBuffer& rows);
  void list_in_batches(const Consumer& consumer);

 private:
  u32 arity() const { return static_cast<u32>(box_.size()); }
  void allocate_bits(u64 count);
  void make_room(u64 candidates);
  u64 list_part(u64 first, u64 count, const AnyBuffer& rows);

  Kernels* kernels_;
  Form form_;
  Box box_;
  std::array<u32, matrix_word::HeaderSize> header_words_{};
  Buffer<u32> words_;
  Buffer<u32> header_;
  Buffer<u32> bits_;
  u64 blocks_ = 0;
};

}  // namespace lockstep::datalog
