// A set of tuples on the device. It starts as rows with a hash set, and may become a bit matrix as it grows.
#pragma once

#include <list>

#include "library/datalog/engine/index.h"
#include "library/datalog/engine/matrix.h"
#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {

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
  /// No tuple will be added.
  void finish();

  /// Adds those of the tuples that it does not have.
  void insert(const AnyBuffer& tuples, u64 count);
  /// Where a stage may write up to so many tuples itself, after which `count_new_rows` says how many it did.
  /// That is possible if they are known to be distinct, or if the stage can set the bits of a dense matrix
  /// without waiting for memory.
  std::optional<Sink> direct_sink(u64 most_rows, bool are_distinct, bool come_in_runs);
  void count_new_rows(u64 count) { store_.grow(count); }

  AnyBuffer rows(u64 begin, u64 end);
  bool has_forgotten_rows() const { return store_.first_kept() > 0; }
  /// Gives all tuples, without keeping those that it has forgotten.
  void list_in_batches(const Consumer& consumer);
  Set set();
  /// Brought up to the published rows.
  const Index& index(const View& view);

  /// The rows that must be listed or indexed before a search by these columns.
  u64 unprepared_rows(const std::vector<u32>& key) const;
  Interval range_of(u32 column);
  /// An estimate. With `is_portable`, it does not depend on the relation's form.
  double distinct_values(u32 column, bool is_portable);

  Form form() const { return matrix_ ? matrix_->form() : Form::Hashed; }
  /// Lets it change its form. With `keeps_only_delta`, a matrix forgets the rows before its delta until
  /// `finish`.
  void allow_matrix(bool keeps_only_delta);
  bool is_due_for_review() const { return size() >= next_review_; }
  /// Takes the form that suits its tuples. The box must hold all that it has or will get.
  void review(const Box& box);
  void become_dense_if_small(const Box& box);

  /// For an aggregate's groups, their counts and sums.
  RowStore totals;

 private:
  struct Estimate {
    u64 rows = 0;
    double distinct = 1;
  };

  void insert_hashed(const AnyBuffer& tuples, u32 count);
  void make_slots(u64 most_rows);
  AnyBuffer room(u64 count) { return store_.room(count, matrix_ && keeps_only_delta_ ? delta_begin_ : 0); }
  /// Estimates the distinct values of some columns, of which the last is first shifted right.
  double sketch(u64 count, u32 first_column, u32 columns, u32 shift);
  void become(Form form, const Box& box);

  Kernels* kernels_;
  RowStore store_;
  u64 published_ = 0;
  u64 delta_begin_ = 0;
  Buffer<u32> slots_;  ///< The hash set. It is made only when a search or an insertion needs it.
  std::optional<Matrix> matrix_;
  bool keeps_only_delta_ = false;
  u64 next_review_ = ~u64{0};
  std::list<Index> indexes_;
  std::map<u32, Estimate> estimates_;
};

}  // namespace lockstep::datalog
