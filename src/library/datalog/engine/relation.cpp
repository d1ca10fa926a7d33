#include "library/datalog/engine/relation.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lockstep::datalog {
namespace {

constexpr u64 fewest_slots = 64;
/// Up to here a hash set grows by a factor of four, which saves more time than the memory is worth.
constexpr u64 small_slots = 1 << 20;
/// Fewer rows are not worth a launch to estimate.
constexpr u64 fewest_sketched_rows = 64;

/// The bytes that the hash set takes for a tuple, and a sparse matrix for a block, at their average loads.
constexpr double hashed_bytes = 7;
constexpr double block_bytes = 29;
/// A relation becomes dense once that takes at most this for each tuple. Rows and a hash set take about half
/// as much, but a relation that has come so far usually grows on.
constexpr u64 dense_bytes_of_a_tuple = 32;

double estimate_of(const std::vector<u32>& ranks) {
  const auto cells = static_cast<double>(ranks.size());
  double sum = 0;
  for (const u32 rank : ranks) sum += std::ldexp(1.0, -static_cast<int>(rank));
  const double estimate = 0.709 * cells * cells / sum;
  const auto empty = static_cast<double>(std::ranges::count(ranks, 0));
  return estimate < 2.5 * cells && empty > 0 ? cells * std::log(cells / empty) : estimate;
}

}  // namespace

void Relation::make_slots(u64 most_rows) {
  const u64 needed = most_rows + most_rows / 3 + 1;
  if (needed <= slots_.size()) return;
  const u64 count = std::max({std::bit_ceil(needed), std::min(4 * slots_.size(), small_slots), fewest_slots});
  slots_ = {};
  const Buffer<u32> slots(allocate(*kernels_, Type::U32, count));
  if (size() > 0) {
    kernels_->record(
        kernels_->get("sets.lk", "rehash", {kernels_->arity_constant(arity(), size())}),
        {{"arity", arity()}, {"rows", store_.rows(0, size())}, {"size", size()}, {"slots", slots}});
    kernels_->submit();
  }
  slots_ = slots;
}

void Relation::insert_hashed(const AnyBuffer& tuples, u32 count) {
  const AnyBuffer added = room(count);
  make_slots(size() + count);
  const Buffer<u32> places = kernels_->scratch().take<u32>(Scratch::Places, count);
  const u32 constant = kernels_->arity_constant(arity(), count);
  const Kernel& append = kernels_->get("sets.lk", "append", {constant});
  kernels_->record(kernels_->get("sets.lk", "claim", {constant}), {{"arity", arity()},
                                                                   {"candidates", tuples},
                                                                   {"rows", store_.rows(0, size())},
                                                                   {"size", size()},
                                                                   {"slots", slots_},
                                                                   {"places", places}});
  kernels_->record(append, {{"arity", arity()},
                            {"candidates", tuples},
                            {"places", places},
                            {"size", size()},
                            {"slots", slots_},
                            {"added", added},
                            {"tally", kernels_->tally()}});
  store_.grow(kernels_->submit_for_tally()[0]);
}

void Relation::insert(const AnyBuffer& tuples, u64 count) {
  for (u64 first = 0; first < count; first += kernels_->tuning().batch) {
    const auto part = static_cast<u32>(std::min<u64>(count - first, kernels_->tuning().batch));
    const AnyBuffer batch =
        part == count || arity() == 0 ? tuples : tuples.slice(first * arity(), u64{part} * arity());
    matrix_ ? store_.grow(matrix_->insert(batch, part, room(part))) : insert_hashed(batch, part);
  }
}

std::optional<Sink> Relation::direct_sink(u64 most_rows, bool are_distinct, bool come_in_runs) {
  if (are_distinct && !matrix_ && slots_.empty()) return Sink{room(most_rows)};
  if (form() != Form::Dense ||
      (matrix_->bits().size_bytes() > kernels_->tuning().fused_bytes && !come_in_runs))
    return std::nullopt;
  return Sink{room(most_rows), {}, {}, matrix_->header(), matrix_->bits()};
}

AnyBuffer Relation::rows(u64 begin, u64 end) {
  if (begin < store_.first_kept()) {
    RowStore all(*kernels_, arity());
    matrix_->list(all.exact_room(size()));
    all.grow(size());
    store_ = std::move(all);
  }
  return store_.rows(begin, end);
}

void Relation::list_in_batches(const Consumer& consumer) {
  if (has_forgotten_rows()) return matrix_->list_in_batches(consumer);
  for (u64 first = 0; first < size(); first += kernels_->tuning().batch) {
    const u64 end = std::min(size(), first + kernels_->tuning().batch);
    consumer(store_.rows(first, end), end - first);
  }
}

Set Relation::set() {
  if (matrix_)
    return {matrix_->words(), kernels_->no_words(), static_cast<u32>(std::min<u64>(published_, none)),
            form()};
  if (slots_.empty() && size() > 0) make_slots(size());
  return {slots_, store_.rows(0, published_), static_cast<u32>(published_)};
}

const Index& Relation::index(const View& view) {
  auto found = std::ranges::find_if(indexes_,
                                    [&](const Index& one) { return one.serves(view.key, view.has_buckets); });
  if (found == indexes_.end()) found = indexes_.emplace(indexes_.begin(), *kernels_, arity(), view);
  if (found->indexed_rows() != published_) found->update(rows(0, published_), published_);
  return *found;
}

u64 Relation::unprepared_rows(const std::vector<u32>& key) const {
  if (key.empty()) return store_.first_kept();
  const auto found = std::ranges::find_if(indexes_, [&](const Index& one) { return one.serves(key, false); });
  return store_.first_kept() + published_ - (found == indexes_.end() ? 0 : found->indexed_rows());
}

Interval Relation::range_of(u32 column) {
  if (has_forgotten_rows()) return matrix_->box()[column];
  if (size() == 0) return {};
  const AnyBuffer range = kernels_->device().allocate(kernels_->word_type(), 2);
  kernels_->record(kernels_->get("columns.lk", "column_range"), {{"rows", rows(0, size())},
                                                                 {"arity", arity()},
                                                                 {"column", column},
                                                                 {"kind", Kind::Number},
                                                                 {"range", range}});
  kernels_->submit();
  const Words keys(range);
  const Values values(8 * size_of(range.type()));
  const u64 sign_bit = u64{1} << (values.word_bits() - 1);
  return {values.as_number(~keys[0] ^ sign_bit), values.as_number(keys[1] ^ sign_bit)};
}

double Relation::sketch(u64 count, u32 first_column, u32 columns, u32 shift) {
  const Buffer<u32> ranks = kernels_->device().allocate<u32>(1 << sketch_bits);
  kernels_->record(kernels_->get("columns.lk", "sketch"), {{"rows", rows(0, count)},
                                                           {"arity", arity()},
                                                           {"first", first_column},
                                                           {"columns", columns},
                                                           {"shift", shift},
                                                           {"ranks", ranks}});
  kernels_->submit();
  return estimate_of(ranks.read());
}

double Relation::distinct_values(u32 column, bool is_portable) {
  const auto count = static_cast<double>(published_);
  if (arity() == 1 || published_ < fewest_sketched_rows) return std::pow(count, arity() == 1 ? 1.0 : 0.75);
  if (matrix_ && !is_portable && (keeps_only_delta_ || has_forgotten_rows()))
    return std::min(std::pow(count, 0.75), static_cast<double>(matrix_->box()[column].highest_offset()) + 1);
  Estimate& estimate = estimates_[column];
  if (published_ >= 2 * estimate.rows) estimate = {published_, sketch(published_, column, 1, 0)};
  return estimate.distinct;
}

void Relation::allow_matrix(bool keeps_only_delta) {
  keeps_only_delta_ = keeps_only_delta;
  if (arity() > 0 && arity() <= most_matrix_columns) next_review_ = kernels_->tuning().matrix_rows;
}

void Relation::become(Form form, const Box& box) {
  slots_ = {};
  Matrix matrix(*kernels_, form, box);
  list_in_batches([&](const AnyBuffer& tuples, u64 count) {
    matrix.insert(tuples, static_cast<u32>(count), kernels_->no_words());
  });
  matrix_ = std::move(matrix);
}

void Relation::become_dense_if_small(const Box& box) {
  const std::optional<u64> bytes = Matrix::dense_bytes(box);
  if (form() == Form::Dense || !bytes) return;
  if (*bytes <= (matrix_ ? 2 * matrix_->bits().size_bytes() : dense_bytes_of_a_tuple * size()))
    become(Form::Dense, box);
}

void Relation::review(const Box& box) {
  become_dense_if_small(box);
  if (!matrix_ && Matrix::can_be_sparse(box) && size() >= kernels_->tuning().sparse_rows) {
    const double row_bytes = keeps_only_delta_ ? arity() * size_of(kernels_->word_type()) : 0;
    // A sparse matrix is faster than the hash set, so it may take somewhat more memory.
    const double blocks = sketch(size(), 0, arity(), 6);
    if (blocks * block_bytes <= 1.5 * static_cast<double>(size()) * (hashed_bytes + row_bytes))
      become(Form::Sparse, box);
  }
  const bool is_final =
      form() == Form::Dense || (!Matrix::dense_bytes(box) && (matrix_ || !Matrix::can_be_sparse(box)));
  next_review_ = is_final ? ~u64{0} : size() + size() / 2;
}

void Relation::finish() {
  publish();
  begin_round();
  keeps_only_delta_ = false;
  next_review_ = ~u64{0};
  estimates_.clear();
  if (has_forgotten_rows()) store_.forget();
}

}  // namespace lockstep::datalog
