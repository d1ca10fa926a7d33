// The collector for each kind of receiver.
#pragma once

#include <algorithm>

#include "library/match/engine.h"
#include "support/byte_order_mark.h"

namespace lockstep::match {

std::unique_ptr<Collector> make_collector(const Engine& engine, Receiver receiver);

/// Takes spans that are settled, in order. `findings` has their keys and starts.
class SpanSink {
 public:
  virtual ~SpanSink() = default;
  virtual void add(const Span& span) = 0;
  virtual void add(const Batch& batch, const Findings& findings) = 0;
};

std::unique_ptr<Collector> make_span_collector(const Engine& engine, std::unique_ptr<SpanSink> sink);
std::unique_ptr<Collector> make_excerpt_collector(const Engine& engine, OnExcerpt receiver);

/// Later than any position in a stream.
inline constexpr u64 nowhere = ~u64{0};

constexpr u32 place_of(u64 key) { return static_cast<u32>(key >> pattern_bits); }
constexpr u32 pattern_of(u64 key) { return key % (1 << pattern_bits); }

/// The bytes of the span that is this one of the findings.
inline u64 span_length(const Tables& tables, const Batch& batch, const Findings& findings,
                       std::size_t index) {
  const u64 key = findings.keys[index];
  const u32 length = tables.literal_lengths[pattern_of(key)];
  return length != 0 ? length : batch.origin + place_of(key) + 1 - findings.starts[index];
}

/// Follows the files of a batch along ends that never fall.
class FileCursor {
 public:
  explicit FileCursor(const Batch& batch) : batch_(batch) {}

  Match match_of(u64 key) {
    const u32 end = place_of(key);
    if (end > file_end_) move_to(batch_.file_at(end - 1));
    return {file_, end + shift_, pattern_of(key)};
  }

  Span span_of(u64 key, u64 length) {
    const Match match = match_of(key);
    return {match.file, match.end, match.pattern, match.end - length};
  }

 private:
  // Inlined, this rare step would make `match_of` too long to inline in the loops over millions of keys.
  [[gnu::noinline]] void move_to(u32 index) {
    file_ = batch_.first_file + index;
    file_end_ = index < batch_.file_ends.size() ? batch_.file_ends[index] : ~u32{0};
    shift_ = batch_.origin - batch_.file_start(index);
    if (std::ranges::binary_search(batch_.marked_files, file_)) shift_ += utf8_mark.size();
  }

  const Batch& batch_;
  u64 file_ = 0;
  u32 file_end_ = 0;
  u64 shift_ = 0;  ///< From a place in the batch to one in the file. It may wrap.
};

}  // namespace lockstep::match
