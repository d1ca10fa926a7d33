// The collector for each kind of receiver.
#pragma once

#include "library/match/engine.h"

namespace lockstep::match {

std::unique_ptr<Collector> make_collector(const Engine& engine, Receiver receiver);

/// One of the two receivers is empty.
std::unique_ptr<Collector> make_span_collector(const Engine& engine, OnSpan on_span, OnExcerpt on_excerpt);

constexpr u32 place_of(u64 key) { return static_cast<u32>(key >> pattern_bits); }
constexpr u32 pattern_of(u64 key) { return key % (1 << pattern_bits); }

/// Follows the files of a batch along ends that never fall.
class FileCursor {
 public:
  explicit FileCursor(const Batch& batch) : batch_(batch) {}

  Match match_of(u64 key) {
    const u32 end = place_of(key);
    while (index_ < batch_.file_ends.size() && batch_.file_ends[index_] < end) ++index_;
    return {batch_.first_file + index_, batch_.origin + end - batch_.file_start(index_), pattern_of(key)};
  }

 private:
  const Batch& batch_;
  u32 index_ = 0;
};

}  // namespace lockstep::match
