#include "library/datalog/engine/relation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "library/datalog/engine/sorting.h"

namespace lockstep::datalog {
namespace {

/// Fewer rows are not worth a launch to estimate.
constexpr u64 fewest_sketched_rows = 64;
/// The bytes that the hash set takes for a tuple, and a sparse matrix for a block, at their average loads.
constexpr double hashed_bytes = 7;
constexpr double block_bytes = 29;
/// A relation becomes dense once that takes about as much for each tuple as rows and a hash set do.
constexpr double dense_bytes_of_a_tuple = 16;
/// A relation that is still growing is expected to add its latest rounds' tuples this many times.
constexpr double further_rounds = 4;
/// A relation whose best column would be dense at this size waits for that, and takes no other column.
constexpr double reachable_bytes = 0x1p32;
/// With fewer tuples in a block, a sparse matrix takes more memory than rows would.
constexpr double thin_density = 2;

std::vector<u32> all_columns(u32 arity) {
  std::vector<u32> columns(arity);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

void Relation::begin_round() {
  delta_begin_ = published_;
  tuples_.begin_round();
  if (matrix_) matrix_->begin_round();
}

void Relation::publish() {
  const u64 before = std::exchange(published_, size());
  if (before == published_) return;
  if (matrix_) {
    const u64 entries = matrix_->log().size() - matrix_->log().published();
    matrix_->publish();
    if (lists_tuples_)
      matrix_->unpack(matrix_->log().size() - entries, matrix_->log().size(), published_ - before, tuples_);
  }
  tuples_.publish();
  for (auto& [column, copy] : copies_) {
    copy.insert(tuples_.rows(before, published_), published_ - before);
    copy.begin_round();
    copy.publish();
  }
}

void Relation::finish() {
  publish();
  begin_round();
  is_complete_ = true;
  keeps_only_delta_ = false;
  next_review_ = ~u64{0};
  distinct_.clear();
  densities_.clear();
  copies_.clear();
  if (matrix_) matrix_->finish();
}

void Relation::insert(const AnyBuffer& tuples, u64 count) {
  matrix_ ? matrix_->insert(tuples, count) : hashes_.insert(tuples_, tuples, count);
}

const Buffer<u32>& Relation::slots_for(u64 more_rows) {
  hashes_.reserve(tuples_, size() + more_rows);
  return hashes_.slots();
}

Log& Relation::log(u32 packed) {
  if (packed != none) return packed_by(packed).whole_log();
  if (lists_tuples_) return tuples_;
  Log tuples(*kernels_, arity());
  if (is_complete_ && matrix_->has_forgotten()) {
    tuples.exact_room(published_);
    matrix_->list_tuples([&](const AnyBuffer& rows, u64 count) { tuples.append(rows, count); });
  } else {
    const u64 entries = matrix_->whole_log().published();
    matrix_->unpack(0, entries, published_, tuples);
  }
  tuples.publish();
  tuples_ = std::move(tuples);
  lists_tuples_ = true;
  return tuples_;
}

Matrix& Relation::packed_by(u32 column) {
  if (column == packed_column()) return *matrix_;
  if (const auto known = copies_.find(column); known != copies_.end()) return known->second;
  Matrix copy(*kernels_, box_, column,
              Matrix::dense_bytes(box_, column) <= dense_bytes_of_a_tuple * static_cast<double>(published_));
  if (lists_tuples_ || !is_complete_) {
    copy.insert(log().rows(0, published_), published_);
  } else {
    matrix_->list_tuples([&](const AnyBuffer& rows, u64 count) { copy.insert(rows, count); });
  }
  copy.publish();
  return copies_.emplace(column, std::move(copy)).first->second;
}

Set Relation::set(u32 packed) {
  if (packed != none) return packed_by(packed).set();
  if (!has_hash_set() && size() > 0) hashes_.reserve(tuples_, size());
  return {hashes_.slots(), tuples_.rows(0, published_), {}, static_cast<u32>(published_)};
}

const Set& Relation::sorted(const View& view) {
  if (const auto known = sorted_.find({view.key, view.kind}); known != sorted_.end()) return known->second;
  Order order;
  for (const u32 column : view.key) order.emplace_back(column, Kind::Unsigned);
  order.back().second = view.kind;
  Set table{upload_order(*kernels_, arity(), order),
            sorted_rows(*kernels_, rows(), arity(), order),
            {},
            static_cast<u32>(size())};
  return sorted_.emplace(std::pair(view.key, view.kind), std::move(table)).first->second;
}

void Relation::list(const Consumer& consumer) {
  matrix_ ? matrix_->list_entries(consumer) : tuples_.list_in_batches(0, published_, consumer);
}

u64 Relation::unprepared_rows(const std::vector<u32>& key) const {
  if (key.empty()) return 0;
  if (matrix_ && std::ranges::count(key, packed_column()) == 0) {
    const Log& log = matrix_->log();
    return log.unindexed_rows(key) * (published_ / std::max<u64>(log.published(), 1));
  }
  return lists_tuples_ ? tuples_.unindexed_rows(key) : 2 * published_;
}

Interval Relation::range_of(u32 column) {
  if (const auto known = ranges_.find(column); known != ranges_.end()) return known->second;
  if (matrix_ && !is_complete_) return matrix_->box()[column];
  Interval range;
  const auto widen = [&](const AnyBuffer& rows, u64) {
    range = range.united(column_range(*kernels_, rows, own_log().width(), column));
  };
  if (matrix_) {
    list(widen);
  } else if (size() > 0) {
    widen(rows(), size());
  }
  if (column == packed_column() && !range.is_empty()) range = {32 * range.lowest, 32 * range.highest + 31};
  if (is_complete_) ranges_[column] = range;
  return range;
}

double Relation::sketch(Sketch sketch, bool takes_all) {
  const auto add = [&](const AnyBuffer& rows, u64) { sketch.add(rows, own_log().width(), packed_column()); };
  takes_all ? add(rows(), size()) : list(add);
  return sketch.estimate();
}

double Relation::distinct_values(u32 column, bool is_portable) {
  const auto count = static_cast<double>(published_);
  if (arity() == 1 || published_ < fewest_sketched_rows) return std::pow(count, arity() == 1 ? 1.0 : 0.75);
  if (matrix_ && !is_portable && (keeps_only_delta_ || matrix_->has_forgotten()))
    return std::min(std::pow(count, 0.75), static_cast<double>(matrix_->box()[column].highest_offset()) + 1);
  Estimate& estimate = distinct_[column];
  if (published_ >= 2 * estimate.rows) estimate = {published_, sketch({*kernels_, {column}}, false)};
  return estimate.value;
}

double Relation::density(u32 column) {
  const auto count = static_cast<double>(published_);
  if (column == packed_column()) return count / static_cast<double>(std::max<u64>(matrix_->blocks(), 1));
  Estimate& estimate = densities_[column];
  if (published_ >= 2 * estimate.rows)
    estimate = {published_, count / sketch({*kernels_, all_columns(arity()), column}, false)};
  return estimate.value;
}

void Relation::allow_matrix(bool keeps_only_delta) {
  keeps_only_delta_ = keeps_only_delta;
  if (arity() > 0 && arity() <= most_matrix_columns) next_review_ = kernels_->tuning().matrix_rows;
}

bool Relation::set_box(const Box& box) {
  box_ = box;
  return Matrix::fits(box) && !keeps_only_delta_;
}

void Relation::become_matrix(const Box& box, u32 packed, bool is_dense) {
  hashes_.release();
  copies_.clear();
  Matrix matrix(*kernels_, box, packed, is_dense);
  matrix.keep_only_delta(keeps_only_delta_);
  matrix.insert(tuples_.rows(0, delta_begin_), delta_begin_);
  matrix.publish();
  matrix.begin_round();
  matrix.insert(tuples_.rows(delta_begin_, published_), published_ - delta_begin_);
  matrix.publish();
  matrix.insert(tuples_.rows(published_, size()), size() - published_);
  matrix_ = std::move(matrix);
  ++form_changes_;
  tuples_ = Log(*kernels_, arity());
  lists_tuples_ = false;
  next_review_ = ~u64{0};
  next_repacking_ = std::max(2 * size(), 32 * kernels_->tuning().sparse_rows);
}

void Relation::become_rows() {
  log().begin_round();
  publish();
  matrix_.reset();
  next_review_ = 2 * size();
}

// The column that suits the rules may stay thin, while another fills its blocks. Looking costs a pass over
// all tuples, so it is done ever more seldom.
bool Relation::repack_if_thin() {
  if (!keeps_only_delta_ || published_ < next_repacking_) return false;
  next_repacking_ = 4 * published_;
  const double own = density(packed_column());
  if (own >= thin_density || matrix_->set().form == Form::Dense) return false;
  u32 best = packed_column();
  for (u32 column = 0; column < arity(); ++column) best = density(column) > density(best) ? column : best;
  if (density(best) < 2 * own) return false;
  const Box box = matrix_->box();
  become_rows();
  become_matrix(box, best, false);
  return true;
}

void Relation::review(const Box& box, const std::vector<double>& costs) {
  const Tuning& tuning = kernels_->tuning();
  next_review_ = Matrix::fits(box) ? size() + size() / 2 : ~u64{0};
  if (!Matrix::fits(box)) return;
  const auto count = static_cast<double>(size());
  const double expected =
      count + (published_ == 0 ? 0 : further_rounds * static_cast<double>(size() - delta_begin_));
  const double dense_limit =
      std::max(dense_bytes_of_a_tuple * expected, static_cast<double>(tuning.dense_bytes));
  const auto may_be_dense = [&](u32 column) { return Matrix::dense_bytes(box, column) <= dense_limit; };
  if (size() < tuning.sparse_rows && !may_be_dense(arity() - 1)) return;

  std::vector<std::tuple<double, u32, double>> columns;
  for (u32 column = 0; column < arity(); ++column) {
    const double blocks = sketch({*kernels_, all_columns(arity()), column}, true);
    columns.emplace_back(blocks * costs[column], column, blocks);
  }
  std::ranges::sort(columns);
  // A sparse matrix is faster than the hash set, so it may take somewhat more memory.
  const double row_bytes = arity() * size_of(kernels_->word_type());
  const double sparse_limit = 1.5 * count * (hashed_bytes + row_bytes);
  for (const auto& [cost, column, blocks] : columns) {
    if (may_be_dense(column) || blocks * block_bytes <= sparse_limit)
      return become_matrix(box, column, may_be_dense(column));
    if (Matrix::dense_bytes(box, column) <= reachable_bytes || size() < 32 * tuning.sparse_rows) return;
  }
}

}  // namespace lockstep::datalog
