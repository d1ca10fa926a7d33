#include "library/datalog/engine/hash_set.h"

#include <algorithm>
#include <bit>

namespace lockstep::datalog {
namespace {

constexpr u64 fewest_slots = 64;
/// Up to here a hash set grows by a factor of four, which saves more time than the memory is worth.
constexpr u64 small_slots = 1 << 20;

}  // namespace

void HashSet::reserve(const RowStore& store, u64 most_rows) {
  const u64 needed = most_rows + most_rows / 3 + 1;
  if (needed <= slots_.size()) return;
  const u64 count = std::max({std::bit_ceil(needed), std::min(4 * slots_.size(), small_slots), fewest_slots});
  release();
  const Buffer<u32> slots(allocate(*kernels_, Type::U32, count));
  if (store.size() > 0) {
    kernels_->record(
        kernels_->get("sets.lk", "rehash", {kernels_->arity_constant(store.width(), store.size())}),
        {{"arity", store.width()},
         {"rows", store.rows(0, store.size())},
         {"size", store.size()},
         {"slots", slots}});
    kernels_->submit();
  }
  slots_ = slots;
}

void HashSet::insert(RowStore& store, const AnyBuffer& tuples, u64 count) {
  const u32 arity = store.width();
  for (u64 first = 0; first < count; first += kernels_->tuning().batch) {
    const u64 part = std::min<u64>(count - first, kernels_->tuning().batch);
    const AnyBuffer batch = part == count || arity == 0 ? tuples : tuples.slice(first * arity, part * arity);
    const AnyBuffer added = store.room(part);
    reserve(store, store.size() + part);
    const Buffer<u32> places = kernels_->scratch().take<u32>(Scratch::Places, part);
    const u32 constant = kernels_->arity_constant(arity, part);
    const Kernel& append = kernels_->get("sets.lk", "append", {constant});
    kernels_->record(kernels_->get("sets.lk", "claim", {constant}), {{"arity", arity},
                                                                     {"candidates", batch},
                                                                     {"rows", store.rows(0, store.size())},
                                                                     {"size", store.size()},
                                                                     {"slots", slots_},
                                                                     {"places", places}});
    kernels_->record(append, {{"arity", arity},
                              {"candidates", batch},
                              {"places", places},
                              {"size", store.size()},
                              {"slots", slots_},
                              {"added", added},
                              {"tally", kernels_->tally()}});
    store.grow(kernels_->submit_for_tally()[0]);
  }
}

}  // namespace lockstep::datalog
