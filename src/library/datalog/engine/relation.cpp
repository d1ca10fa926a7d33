#include "library/datalog/engine/relation.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/host_memory.h"

namespace lockstep::datalog {
namespace {

constexpr u32 widest_specialised = 8;
constexpr u64 fewest_slots = 64;
/// Up to here a hash set grows by a factor of four, which saves more time than the memory is worth.
constexpr u64 small_slots = 1 << 20;
/// Fewer rows are not worth a launch to estimate.
constexpr u64 fewest_sketched_rows = 64;

u64 extent_of(const Interval& interval) { return static_cast<u64>(interval.highest) - static_cast<u64>(interval.lowest) + 1; }

double estimate_of(const std::vector<u32>& ranks) {
  const auto cells = static_cast<double>(ranks.size());
  double sum = 0;
  for (const u32 rank : ranks) sum += std::ldexp(1.0, -static_cast<int>(rank));
  const double estimate = 0.709 * cells * cells / sum;
  const auto empty = static_cast<double>(std::ranges::count(ranks, 0));
  return estimate < 2.5 * cells && empty > 0 ? cells * std::log(cells / empty) : estimate;
}

}  // namespace

std::optional<u64> matrix_bytes(const Box& box) {
  constexpr u64 most = u64{1} << 31;
  const auto is_narrow = [](const Interval& one) { return !one.is_empty() && extent_of(one) - 1 < most; };
  if (box.empty() || box.size() > 2 || !std::ranges::all_of(box, is_narrow)) return std::nullopt;
  const u64 words = (box.size() == 2 ? extent_of(box[0]) : 1) * ceil_divide(extent_of(box.back()), u64{32});
  return words <= most ? std::optional(4 * words) : std::nullopt;
}

const Kernel& Relation::set_kernel(std::string_view name) const {
  const bool is_hot = offered_ >= kernels_->tuning().hot_items && arity() <= widest_specialised;
  return kernels_->get("sets.lk", name, {is_hot ? arity() : 0});
}

void Relation::make_slots(u64 most_rows) {
  const u64 needed = most_rows + most_rows / 3 + 1;
  if (needed <= slots_.size()) return;
  const u64 count = std::max({std::bit_ceil(needed), std::min(4 * slots_.size(), small_slots), fewest_slots});
  slots_ = {};
  // The host counts the pages that the rows have not touched yet as free.
  if (kernels_->device().shares_host_memory()) require_host_memory(4 * count + store_.spare_bytes() / 2);
  slots_ = Buffer<u32>(allocate(*kernels_, Type::U32, count));
  if (size() == 0) return;
  kernels_->record(set_kernel("rehash"), {{"arity", arity()}, {"rows", store_.rows(0, size())}, {"size", size()}, {"slots", slots_}});
  kernels_->submit();
}

void Relation::insert_batch(const AnyBuffer& tuples, u32 count) {
  offered_ += count;
  const AnyBuffer added = room(count);
  if (is_matrix()) {
    kernels_->record(kernels_->get("sets.lk", "set_bits"), {{"arity", arity()}, {"candidates", tuples}, {"count", count},
                      {"bits", slots_}, {"added", added}, {"tally", kernels_->tally()}});
  } else {
    make_slots(size() + count);
    const Buffer<u32> places = kernels_->scratch().take<u32>(Scratch::Places, count);
    const Kernel& append = set_kernel("append");
    kernels_->record(set_kernel("claim"), {{"arity", arity()}, {"candidates", tuples}, {"rows", store_.rows(0, size())},
                      {"size", size()}, {"slots", slots_}, {"places", places}});
    kernels_->record(append, {{"arity", arity()}, {"candidates", tuples}, {"places", places}, {"size", size()},
                      {"slots", slots_}, {"added", added}, {"tally", kernels_->tally()}});
  }
  store_.grow(kernels_->submit_for_tally()[0]);
}

void Relation::insert(const AnyBuffer& tuples, u64 count) {
  for (u64 first = 0; first < count; first += kernels_->tuning().batch) {
    const u64 part = std::min<u64>(count - first, kernels_->tuning().batch);
    insert_batch(arity() == 0 ? tuples : tuples.slice(first * arity(), part * arity()), static_cast<u32>(part));
  }
}

AnyBuffer Relation::rows(u64 begin, u64 end) {
  if (begin < store_.first_kept()) {
    RowStore all(*kernels_, arity());
    kernels_->record(kernels_->get("sets.lk", "list_bits"),
                     {{"arity", arity()}, {"bits", slots_}, {"rows", all.exact_room(size())}, {"tally", kernels_->tally()}});
    all.grow(kernels_->submit_for_tally()[0]);
    store_ = std::move(all);
  }
  return store_.rows(begin, end);
}

Table Relation::set() const {
  return {slots_, is_matrix() ? kernels_->no_words() : store_.rows(0, published_),
          static_cast<u32>(std::min<u64>(published_, none)), is_matrix()};
}

const Index& Relation::index(const View& view) {
  auto found = std::ranges::find_if(indexes_, [&](const Index& one) { return one.serves(view.key, view.has_buckets); });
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
  if (is_matrix()) return box_[column];
  if (size() == 0) return {};
  const AnyBuffer range = kernels_->device().allocate(kernels_->word_type(), 2);
  kernels_->record(kernels_->get("columns.lk", "column_range"),
                   {{"rows", rows(0, size())}, {"arity", arity()}, {"column", column}, {"kind", Kind::Number}, {"range", range}});
  kernels_->submit();
  const Words keys(range);
  const Values values(8 * size_of(range.type()));
  const u64 sign_bit = u64{1} << (values.word_bits() - 1);
  return {values.as_number(~keys[0] ^ sign_bit), values.as_number(keys[1] ^ sign_bit)};
}

double Relation::distinct_values(u32 column, bool is_portable) {
  const auto count = static_cast<double>(published_);
  if (arity() == 1 || published_ < fewest_sketched_rows) return std::pow(count, arity() == 1 ? 1.0 : 0.75);
  if (is_matrix() && !is_portable && (keeps_only_delta_ || store_.first_kept() > 0))
    return std::min(count, static_cast<double>(extent_of(box_[column])));
  Estimate& estimate = estimates_[column];
  if (published_ >= 2 * estimate.rows) {
    const Buffer<u32> ranks = kernels_->device().allocate<u32>(1 << sketch_bits);
    kernels_->record(kernels_->get("columns.lk", "sketch"),
                     {{"rows", rows(0, published_)}, {"arity", arity()}, {"column", column}, {"ranks", ranks}});
    kernels_->submit();
    estimate = {published_, estimate_of(ranks.read())};
  }
  return estimate.distinct;
}

void Relation::become_matrix(const Box& box) {
  const auto row = static_cast<u64>(box[0].lowest);
  const auto column = static_cast<u64>(box.back().lowest);
  std::array<u32, bits_word::HeaderSize> header{};
  std::memcpy(&header[bits_word::LowestRow], &row, sizeof row);
  std::memcpy(&header[bits_word::LowestColumn], &column, sizeof column);
  header[bits_word::RowCount] = static_cast<u32>(box.size() == 2 ? extent_of(box[0]) : 1);
  header[bits_word::RowWords] = static_cast<u32>(ceil_divide(extent_of(box.back()), u64{32}));
  const Buffer<u32> bits = kernels_->device().allocate<u32>(header.size() + *matrix_bytes(box) / 4);
  bits.slice(0, header.size()).write(header);
  kernels_->record(kernels_->get("sets.lk", "set_bits"), {{"arity", arity()}, {"candidates", rows(0, size())}, {"count", size()},
                    {"bits", bits}, {"added", kernels_->no_words()}, {"tally", kernels_->tally()}});
  kernels_->submit();
  slots_ = bits;
  box_ = box;
}

Sink Relation::matrix_sink(u64 most_rows) { return {room(most_rows), {}, {}, slots_}; }

void Relation::finish() {
  publish();
  begin_round();
  keeps_only_delta_ = false;
  next_review = ~u64{0};
  estimates_.clear();
  if (store_.first_kept() > 0) store_.forget();
}

}  // namespace lockstep::datalog
