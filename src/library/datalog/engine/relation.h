// A set of tuples on the device. tables.lk describes its forms.
#pragma once

#include <limits>
#include <list>

#include "library/datalog/engine/index.h"
#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {

/// Bounds on a column's words, read as signed numbers.
struct Interval {
  i64 lowest = std::numeric_limits<i64>::max();
  i64 highest = std::numeric_limits<i64>::min();

  bool is_empty() const { return lowest > highest; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// An interval for each column.
using Box = std::vector<Interval>;

/// The bytes of a bit matrix for the tuples in a box, or nothing if there can be none.
std::optional<u64> matrix_bytes(const Box& box);

/// Rows are numbered in the order of their arrival. Rules see those that were published, and the last round's
/// are the delta of semi-naive evaluation.
class Relation {
 public:
  Relation(Kernels& kernels, u32 arity) : totals(kernels, 2), kernels_(&kernels), store_(kernels, arity) {}

  u32 arity() const { return store_.width(); }
  u64 size() const { return store_.size(); }
  u64 published() const { return published_; }
  u64 delta_begin() const { return delta_begin_; }
  bool has_delta() const { return delta_begin_ < published_; }
  void begin_round() { delta_begin_ = published_; }
  void publish() { published_ = size(); }
  void clear() { *this = Relation(*kernels_, arity()); }

  /// Adds those of the tuples that it does not have.
  void insert(const AnyBuffer& tuples, u64 count);
  AnyBuffer rows(u64 begin, u64 end);
  Table set() const;
  /// Brought up to the published rows.
  const Index& index(const View& view);
  /// The rows that must be listed or indexed before a search by these columns.
  u64 unprepared_rows(const std::vector<u32>& key) const;

  Interval range_of(u32 column);
  /// An estimate. With `is_portable`, it does not depend on the relation's form.
  double distinct_values(u32 column, bool is_portable);

  /// Replaces the hash set. The box must hold every tuple that the relation has or will get.
  void become_matrix(const Box& box);
  bool is_matrix() const { return !box_.empty(); }
  /// Lets a bit matrix forget the rows before its delta, until `finish`.
  void keep_only_delta() { keeps_only_delta_ = true; }
  /// For a stage that sets the bits itself: the place for its new rows, and then their number.
  Sink matrix_sink(u64 most_rows);
  void count_new_rows(u64 count) { store_.grow(count); }
  /// No tuple will be added.
  void finish();

  /// For an aggregate's groups, their counts and sums.
  RowStore totals;
  /// The size at which to consider a bit matrix next.
  u64 next_review = ~u64{0};

 private:
  struct Estimate {
    u64 rows = 0;
    double distinct = 1;
  };

  void insert_batch(const AnyBuffer& tuples, u32 count);
  void make_slots(u64 most_rows);
  const Kernel& set_kernel(std::string_view name) const;
  AnyBuffer room(u64 count) { return store_.room(count, is_matrix() && keeps_only_delta_ ? delta_begin_ : 0); }

  Kernels* kernels_;
  RowStore store_;
  u64 published_ = 0;
  u64 delta_begin_ = 0;
  Buffer<u32> slots_;  ///< The hash set, or the bit matrix.
  Box box_;
  bool keeps_only_delta_ = false;
  u64 offered_ = 0;  ///< The tuples that `insert` was given.
  std::list<Index> indexes_;
  std::map<u32, Estimate> estimates_;
};

}  // namespace lockstep::datalog
