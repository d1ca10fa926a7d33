#include "library/datalog/engine/log.h"

#include <algorithm>

namespace lockstep::datalog {

void Log::list_in_batches(u64 begin, u64 end, const Consumer& consumer) const {
  const u64 batch = kernels().tuning().batch;
  for (u64 first = begin; first < end; first += batch)
    consumer(rows(first, std::min(end, first + batch)), std::min(end - first, batch));
}

const Index& Log::index(const View& view) {
  auto found = std::ranges::find_if(indexes_,
                                    [&](const Index& one) { return one.serves(view.key, view.has_buckets); });
  if (found == indexes_.end()) found = indexes_.emplace(indexes_.begin(), kernels(), width(), view);
  if (found->indexed_rows() != published_) found->update(rows(0, published_), published_);
  return *found;
}

u64 Log::unindexed_rows(const std::vector<u32>& key) const {
  const auto found = std::ranges::find_if(indexes_, [&](const Index& one) { return one.serves(key, false); });
  return published_ - (found == indexes_.end() ? 0 : found->indexed_rows());
}

}  // namespace lockstep::datalog
