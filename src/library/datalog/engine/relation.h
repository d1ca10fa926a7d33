// A set of tuples on the device. It starts as rows with a hash set, and may become a matrix as it grows.
#pragma once

#include "library/datalog/engine/hash_set.h"
#include "library/datalog/engine/matrix.h"

namespace lockstep::datalog {

/// One form tells which tuples are new. Rules may ask for copies in others, which are then kept up with it.
class Relation {
 public:
  Relation(Kernels& kernels, u32 arity)
      : totals(kernels, 2), kernels_(&kernels), tuples_(kernels, arity), hashes_(kernels) {}

  u32 arity() const { return tuples_.width(); }
  /// These count tuples, whatever the form.
  u64 size() const { return matrix_ ? matrix_->tuples() : tuples_.size(); }
  u64 published() const { return published_; }
  u64 delta_begin() const { return delta_begin_; }
  bool has_delta() const { return delta_begin_ < published_; }
  bool is_complete() const { return is_complete_; }
  void begin_round();
  void publish();
  void clear() { *this = Relation(*kernels_, arity()); }
  /// No tuple will be added.
  void finish();

  /// Adds those of the tuples that it does not have.
  void insert(const AnyBuffer& tuples, u64 count);
  /// Nothing while it is rows.
  Matrix* matrix() { return matrix_ ? &*matrix_ : nullptr; }
  u32 packed_column() const { return matrix_ ? matrix_->packed_column() : none; }
  u32 form_changes() const { return form_changes_; }
  /// Its rows in its own form, which may have forgotten the earlier ones.
  const Log& own_log() const { return matrix_ ? matrix_->log() : tuples_; }
  /// While it is rows, the set of a kernel that inserts up to so many itself.
  const Buffer<u32>& slots_for(u64 more_rows);
  bool has_hash_set() const { return !hashes_.slots().empty(); }

  /// All its tuples, or its entries if `packed` is a column.
  Log& log(u32 packed = none);
  AnyBuffer rows() { return log().rows(0, size()); }
  Set set(u32 packed);
  /// Only for a complete relation.
  const Set& sorted(const View& view);
  /// Gives the published rows in its own form, and keeps none.
  void list(const Consumer& consumer);

  /// The rows that must be listed or indexed before a search by these columns.
  u64 unprepared_rows(const std::vector<u32>& key) const;
  Interval range_of(u32 column);
  /// An estimate. With `is_portable`, it does not depend on the relation's form.
  double distinct_values(u32 column, bool is_portable);
  /// An estimate of the tuples in an entry, if this column were packed.
  double density(u32 column);

  /// Lets it change its form. With `keeps_only_delta`, no rule may read more than its delta until `finish`.
  void allow_matrix(bool keeps_only_delta);
  /// Gives whether packed copies are possible. The box must hold all that it has or will get.
  bool set_box(const Box& box);
  bool is_due_for_review() const { return size() >= next_review_; }
  /// Becomes a matrix if that suits its tuples, given what packing each column costs.
  void review(const Box& box, const std::vector<double>& costs);
  void become_matrix(const Box& box, u32 packed, bool is_dense);
  /// Between `begin_round` and `publish`, which it includes.
  void become_rows();
  /// Likewise, but only if it gives true: a matrix packs another column, if that is much denser than its own.
  bool repack_if_thin();

  /// For an aggregate's groups, their counts and sums.
  RowStore totals;

 private:
  struct Estimate {
    u64 rows = 0;
    double value = 1;
  };

  /// Takes all rows, or only the published ones.
  double sketch(Sketch sketch, bool takes_all);
  Matrix& packed_by(u32 column);

  Kernels* kernels_;
  Log tuples_;
  HashSet hashes_;
  std::optional<Matrix> matrix_;
  bool lists_tuples_ = true;  ///< Whether `tuples_` has all that is published.
  std::map<u32, Matrix> copies_;
  std::map<std::pair<std::vector<u32>, Kind>, Set> sorted_;
  Box box_;
  u64 published_ = 0;
  u64 delta_begin_ = 0;
  u32 form_changes_ = 0;
  bool is_complete_ = false;
  bool keeps_only_delta_ = false;
  u64 next_review_ = ~u64{0};
  u64 next_repacking_ = 0;
  std::map<u32, Estimate> distinct_;
  std::map<u32, Estimate> densities_;
  std::map<u32, Interval> ranges_;  ///< Once it is complete.
};

}  // namespace lockstep::datalog
