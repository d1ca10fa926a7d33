#include "library/datalog/engine/index.h"

#include <algorithm>
#include <bit>

#include "library/datalog/engine/row_store.h"
#include "library/datalog/engine/statistics.h"

namespace lockstep::datalog {
namespace {

constexpr u64 fewest_slots = 16;
/// A longer search shows that the table is too full.
constexpr u32 longest_search = 64;

struct NewRows {
  AnyBuffer rows;
  u32 arity, first, count;
  Buffer<u32> columns;
  u32 key_width;
  LOCKSTEP_FIELDS(rows, arity, first, count, columns, key_width)
};

struct IndexParts {
  Buffer<u64> slots;
  AnyBuffer keys;
  Buffer<u32> filled;
  AnyBuffer buckets;
  Buffer<u32> places;
  LOCKSTEP_FIELDS(slots, keys, filled, buckets, places)
};

u64 slots_for(u64 keys) { return std::max(std::bit_ceil(2 * keys), fewest_slots); }

}  // namespace

Index::Index(Kernels& kernels, u32 arity, const View& view)
    : kernels_(&kernels),
      arity_(arity),
      key_(view.key),
      bucket_width_(view.has_buckets ? arity - static_cast<u32>(key_.size()) : 0),
      keys_(kernels.no_words()),
      buckets_(kernels.no_words()) {
  std::vector<u32> columns = key_;
  for (u32 column = 0; view.has_buckets && column < arity; ++column) {
    if (!std::ranges::binary_search(key_, column)) columns.push_back(column);
  }
  columns_ = kernels.device().upload(columns);
}

u64 Index::direct_slots(const AnyBuffer& rows, u64 count) const {
  constexpr u64 cheap_slots = 1 << 20;
  if (kernels_->word_type() != Type::U32 || key_.size() != 1 || count < kernels_->tuning().first_slots / 16)
    return 0;
  const u64 keys = column_range(*kernels_, rows, arity_, key_[0]).highest_offset() + 1;
  return keys <= std::max(std::min(8 * count, cheap_slots), count) ? std::bit_ceil(keys) : 0;
}

void Index::start_again(u64 slot_count, const AnyBuffer& rows, u64 count) {
  const u64 direct = direct_slots(rows, count);
  is_direct_ = direct != 0;
  if (is_direct_) {
    slot_count = direct;
  } else if (slots_for(count) > kernels_->tuning().first_slots) {
    // Finding the size by failed builds would cost more than a whole one.
    Sketch keys(*kernels_, key_);
    keys.add(rows, arity_, none);
    slot_count = std::max(slot_count, slots_for(static_cast<u64>(keys.estimate())));
  }
  const Type word = kernels_->word_type();
  const bool is_hash_exact = word == Type::U32 && key_.size() == 1;
  indexed_ = 0;
  slots_ = {};
  filled_ = {};
  keys_ = buckets_ = kernels_->no_words();
  // Buckets with spare room take less than twice their rows, and the rest is for those that move.
  room_ = has_spare_ ? 4 * count + 256 : count;
  buckets_ = allocate(*kernels_, word, room_ * bucket_width_);
  slots_ = allocate(*kernels_, Type::U32, slot_count * slot_word::Count).reinterpret<u64>();
  keys_ = allocate(*kernels_, word, is_hash_exact ? 0 : slot_count * key_.size());
  filled_ = kernels_->device().allocate<u32>(slot_count);
  key_tally_ = kernels_->device().allocate<u64>(2);
  room_tally_ = kernels_->device().allocate<u64>(1);
}

u64 Index::add(const AnyBuffer& rows, u64 count) {
  const u64 slot_count = filled_.size();
  const u64 added = count - indexed_;
  const NewRows fresh{rows,
                      arity_,
                      static_cast<u32>(indexed_),
                      static_cast<u32>(added),
                      columns_,
                      static_cast<u32>(key_.size())};
  // The places of a large build would be too much to keep.
  const Buffer<u32> places = added <= kernels_->tuning().batch
                                 ? kernels_->scratch().take<u32>(Scratch::Places, 2 * added)
                                 : Buffer<u32>(allocate(*kernels_, Type::U32, 2 * added));
  const IndexParts index{slots_, keys_, filled_, buckets_, places};
  const u32 hashed_probes = slot_count >= slots_for(count) ? none : longest_search;
  const u32 most_probes = is_direct_ ? 1 : hashed_probes;
  const Kernel& counter = kernels_->get("index.lk", "count_keys");
  const Kernel& grower = kernels_->get("index.lk", "grow_buckets");
  const Kernel& filler = kernels_->get("index.lk", "fill_buckets");
  kernels_->record(counter, {{"new", fresh},
                             {"index", index},
                             {"is_direct", is_direct_},
                             {"most_probes", most_probes},
                             {"key_tally", key_tally_}});
  kernels_->record(grower, {{"new", fresh},
                            {"index", index},
                            {"has_spare", has_spare_},
                            {"room", room_},
                            {"key_tally", key_tally_},
                            {"room_tally", room_tally_}});
  kernels_->record(filler, {{"new", fresh},
                            {"index", index},
                            {"room", room_},
                            {"key_tally", key_tally_},
                            {"room_tally", room_tally_}});
  Tally keys{};
  std::array<u64, 1> used{};
  kernels_->commands().read(keys, key_tally_).read(used, room_tally_);
  kernels_->submit();
  if (keys[1] != 0) return std::min(8 * slot_count, slots_for(count));
  if (!is_direct_ && 3 * keys[0] > 2 * slot_count) return slots_for(has_spare_ ? 2 * keys[0] : keys[0]);
  return used[0] > room_ ? slot_count : 0;
}

void Index::update(const AnyBuffer& rows, u64 count) {
  if (count == indexed_) return;
  u64 slot_count = 0;
  if (indexed_ == 0) slot_count = std::min<u64>(slots_for(count), kernels_->tuning().first_slots);
  if (indexed_ != 0 && !std::exchange(has_spare_, true)) slot_count = filled_.size();
  try {
    do {
      if (slot_count != 0) start_again(slot_count, rows, count);
      slot_count = add(rows, count);
    } while (slot_count != 0);
  } catch (...) {
    indexed_ = 0;
    throw;
  }
  indexed_ = count;
}

}  // namespace lockstep::datalog
