// What goes into a scan and what comes out of it: batches of text, and each window's findings.
#pragma once

#include <lockstep/buffer.h>

#include <algorithm>

namespace lockstep::match {

/// What a scan reports.
enum class Mode : u8 { Ends, Spans, Counts, Occurrences };

/// The bytes that a batch has after `last`, unless the text ends sooner or a stream is flushed.
inline constexpr u32 lookahead = 8;

/// A part of the stream of all files' bytes. It owns the matches that end in (first, last].
struct Batch {
  Buffer<u8> text;
  std::string_view host_text;  ///< The same bytes, if the host has them.
  u32 first = 0;
  u32 last = 0;
  std::vector<u32> file_ends;  ///< The ends within the text, from that of `first_file` on.
  u64 origin = 0;              ///< Where the text starts in the stream.
  u64 first_file = 0;
  u64 first_file_start = 0;  ///< As an offset in the stream.
  /// The files whose UTF-8 byte order mark is left out of the stream, but counts in their offsets. Ascending.
  std::vector<u64> marked_files;

  /// The index in `file_ends` of the file that holds this byte.
  u32 file_at(u32 position) const {
    return static_cast<u32>(std::ranges::upper_bound(file_ends, position) - file_ends.begin());
  }
  /// The offset in the stream at which this file starts.
  u64 file_start(u32 index) const { return index == 0 ? first_file_start : origin + file_ends[index - 1]; }
};

/// Where to end a window or a batch that could reach `last`: at the end of a file, if its second half has
/// one. Inside a file, each expression must be run from as far back as a match could have begun.
template <class Offset>
Offset preferred_cut(const Offset first, const Offset last, std::span<const Offset> file_ends) {
  const auto later = std::ranges::upper_bound(file_ends, last);
  return later != file_ends.begin() && later[-1] > first + (last - first) / 2 ? later[-1] : last;
}

/// Where a match that may still grow began, in the stream.
struct LiveStart {
  u32 pattern;
  u64 start;
};

/// What one window of a batch gave. A collector may change it.
struct Findings {
  u32 first = 0;
  u32 last = 0;
  Buffer<u64> resident_keys;  ///< Sorted: an end or a file's index, and then `pattern_bits` of a pattern.
  /// For spans, the start of each key as an offset in the stream plus 1. A literal's is unspecified, and the
  /// buffer is empty if all patterns are literals.
  Buffer<u64> resident_starts;
  std::span<u64> keys;  ///< The same keys and starts, in the host's memory.
  std::span<u64> starts;
  std::vector<LiveStart> live_starts;  ///< For spans, the starts of the states that are live at `last`.
  std::vector<u64> counts;
};

/// Turns findings into results.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual Mode mode() const = 0;
  /// How many bytes before `first` it reads.
  virtual u32 history() const { return 0; }
  /// How many bytes after `last` it reads.
  virtual u32 future() const { return 0; }
  /// Whether it reads the keys on the host. If so, it takes them while the device works on the next window.
  virtual bool works_on_host() const { return true; }
  virtual void take(const Batch& batch, Findings& findings) = 0;
  virtual void finish() {}
};

}  // namespace lockstep::match
