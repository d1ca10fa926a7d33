// A set of tuples with one column packed into bits. tables.lk has the layout.
#pragma once

#include "library/datalog/engine/log.h"
#include "library/datalog/engine/statistics.h"

namespace lockstep::datalog {

/// The cells tell which tuples are there. The log has each of them in exactly one entry, unless it was
/// forgotten. A sparse matrix becomes dense when that takes little more memory.
class Matrix {
 public:
  static bool fits(const Box& box);
  /// Infinite if no buffer could be so long.
  static double dense_bytes(const Box& box, u32 packed);

  /// The box must hold every tuple that the matrix will get.
  Matrix(Kernels& kernels, Box box, u32 packed, bool is_dense);

  u32 packed_column() const { return packed_; }
  const Box& box() const { return box_; }
  u64 tuples() const { return tuples_; }
  /// The entries that the published tuples need at the least.
  u64 blocks() const { return blocks_; }
  Set set() const { return {{}, kernels_->no_words(), words_, 0, form_}; }

  void merge(const AnyBuffer& entries, u64 count);
  void insert(const AnyBuffer& tuples, u64 count);
  /// Where a stage may merge up to so many entries itself, after which `count_merged` must get its tally.
  /// That is possible if the matrix is dense, and the stage would not wait for memory.
  std::optional<Sink> direct_sink(u64 most_entries, bool come_in_runs);
  void count_merged(const Tally& tally);

  /// Lets the log forget the entries before its delta.
  void keep_only_delta(bool forgets) { keeps_only_delta_ = forgets; }
  void begin_round() { log_.begin_round(); }
  void publish();
  /// No tuple will be added.
  void finish();

  bool has_forgotten() const { return log_.first_kept() > 0; }
  const Log& log() const { return log_; }
  /// With all its entries again. If it had forgotten some, it must have no delta.
  Log& whole_log();
  /// Both give all that is published, in batches, and keep nothing.
  void list_entries(const Consumer& consumer);
  void list_tuples(const Consumer& consumer);
  void unpack_in_batches(const AnyBuffer& entries, u64 count, const Consumer& consumer);
  /// Appends the tuples of the entries in a part of the log, which must be so many.
  void unpack(u64 begin, u64 end, u64 count, RowStore& to);

 private:
  u32 arity() const { return static_cast<u32>(box_.size()); }
  u64 slot_count() const { return form_ == Form::Sparse ? cells_.size() / 2 : cells_.size(); }
  AnyBuffer room(u64 count) { return log_.room(count, keeps_only_delta_ ? log_.delta_begin() : 0); }
  void allocate_cells(Form form, u64 slots);
  void make_room(u64 candidates);
  u64 list_cells(u64 first, u64 count, const AnyBuffer& entries);
  u64 unpack(const AnyBuffer& entries, const AnyBuffer& tuples);
  /// Replaces the published entries by one for each cell.
  void compact();

  Kernels* kernels_;
  Box box_;
  u32 packed_;
  Form form_ = Form::Sparse;
  std::array<u64, matrix_word::HeaderSize> header_words_{};
  Buffer<u64> words_;  ///< The header and then the cells.
  Buffer<u64> header_;
  Buffer<u64> cells_;
  Log log_;
  AnyBuffer unpacked_;
  bool keeps_only_delta_ = false;
  u64 tuples_ = 0;
  u64 blocks_ = 0;
  u64 taken_slots_ = 0;
};

}  // namespace lockstep::datalog
