#include "library/match/window_plan.h"

namespace lockstep::match {
namespace {

// The first window is short, and shows how long the next can be without overflowing its lists.
constexpr u32 least_first_length = 1 << 19;
constexpr u64 most_growth = 16;

}  // namespace

void WindowPlan::begin_scan(Mode mode) {
  next_length_ = std::min(tuning_.window_bytes,
                          std::max(tuning_.window_bytes / static_cast<u32>(most_growth), least_first_length));
  // A span takes twice the memory of an end.
  capacity_ = mode == Mode::Spans ? ceil_divide(tuning_.capacity, 2) : tuning_.capacity;
}

u32 WindowPlan::window_end(const Batch& batch, u32 first) const {
  // The hits of expressions without grams are known in advance, and may take half of the list.
  const u64 most_blocks = capacity_ / (2 * tables_.unfiltered.size() + 1) + 1;
  const u64 length = std::min<u64>(next_length_, most_blocks * tuning_.block_bytes);
  if (length >= batch.last - first) return batch.last;
  return preferred_cut<u32>(first, first + length, batch.file_ends);
}

// The aim is lists that are two thirds full.
void WindowPlan::adapt(u64 length, u64 needed) {
  if (needed > capacity_ && length == 1) capacity_ = needed;
  if (needed <= capacity_ && 2 * length < next_length_) return;
  const u64 fitting = std::max<u64>(length * capacity_ / (needed + 1) * 2 / 3, 1);
  next_length_ = static_cast<u32>(std::min({fitting, most_growth * length, u64{tuning_.window_bytes}}));
}

}  // namespace lockstep::match
