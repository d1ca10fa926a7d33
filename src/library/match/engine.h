// Runs the kernels over a text, a window at a time.
//
// A window goes through `mark` and `verify` (kernels/filter.lk), which give the literals' results and the
// expressions' hits. The hits are sorted and go through `link` and `confirm` (kernels/confirm.lk), and then
// the results are sorted. Only the expressions' live states pass from one window to the next, so a window
// whose lists overflow is simply run again, shorter.
#pragma once

#include "library/match/tables.h"
#include "library/match/tuning.h"

namespace lockstep::match {

/// As in kernels/common.lk.
enum class Mode : u8 { Ends, Spans, Counts, Occurrences };

/// The bytes that a batch has after `last`, unless the text ends sooner.
inline constexpr u32 lookahead = 8;

/// A part of the stream of all files' bytes. It owns the matches that end in (first, last].
struct Batch {
  Buffer<u8> text;
  std::string_view host_text;  ///< The same bytes, if the host has them.
  u32 first = 0;
  u32 last = 0;
  std::vector<u32> file_ends;  ///< Those that lie within the text, from that of `first_file` on.
  u64 origin = 0;              ///< Where the text starts in the stream.
  u64 first_file = 0;
  u64 first_file_start = 0;  ///< In the stream.

  /// The index in `file_ends` of the file that holds this byte.
  u32 file_at(u32 position) const;
  /// In the stream.
  u64 file_start(u32 index) const { return index == 0 ? first_file_start : origin + file_ends[index - 1]; }
};

/// What one window of a batch gave.
struct Findings {
  u32 last = 0;
  std::vector<u64> keys;  ///< Sorted: an end or a file's index, and then `pattern_bits` of a pattern.
  /// For spans, as offsets in the stream plus 1. Those of literals mean nothing.
  std::vector<u64> starts;
  /// For spans: the same for each state that lives at `last`, else 0. Empty if a file ends there.
  std::vector<u64> live_starts;
  std::vector<u64> counts;
};

/// Turns findings into results.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual Mode mode() const = 0;
  /// How many bytes before `first` it reads.
  virtual u32 history() const { return 0; }
  virtual void take(const Batch& batch, const Findings& findings) = 0;
  virtual void finish() {}
};

class Engine {
 public:
  Engine(const Device& owner, const PatternSet& set, Tuning sizes);

  /// One scan, which has the engine to itself. Its batches must come in order.
  class Scan {
   public:
    Scan(Engine& engine, Collector& collector);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    ~Scan() { engine_.is_scanning_ = false; }

    /// The bytes that a batch must have before `first`, unless a file starts sooner.
    u32 history() const;
    void run(const Batch& batch);

   private:
    Engine& engine_;
    Collector& collector_;
  };

  /// Whether `resident` copies.
  bool has_own_memory() const;
  /// It lasts until the next call, and no longer than the bytes.
  Buffer<u8> resident(std::string_view bytes);

  const Device device;
  const PatternSet patterns;
  const Tables& tables;
  const Tuning tuning;

 private:
  struct Window {
    const Batch& batch;
    Buffer<u32> file_ends;
    u32 first;
    u32 last;
    bool goes_on;  ///< No file ends at `last`.
  };

  /// The states of all expressions at one position.
  struct Carry {
    Buffer<u64> states;
    Buffer<u64> starts;
  };

  void begin(Mode mode);
  void reserve_lists(u64 capacity);
  /// Gives the length of the longer list. If that is above the capacity, nothing has changed.
  u64 try_window(const Window& window);
  void filter(const Window& window);
  void confirm(const Window& window, u32 count);
  void read_findings(const Window& window);
  void sort(const Buffer<u64>& keys, const Buffer<u64>& values = {});
  void submit();

  const Kernel& kernel(std::string_view file, const std::string& choice);
  template <class... Types>
  void launch(const Kernel& kernel, const Types&... arguments);
  template <Element T>
  Buffer<T> room(Buffer<T>& kept, u64 length) const;

  std::vector<std::pair<std::string, Kernel>> kernels_;
  parallel::Algorithms algorithms_;
  CommandList list_;
  u32 longest_literal_ = 1;
  u32 most_words_ = 1;

  Buffer<u64> tier_masks_, entries_, data_;
  Buffer<u32> filter_, buckets_, headers_, unfiltered_;
  Buffer<u8> class_maps_;

  Buffer<u8> text_;
  Buffer<u32> file_ends_, begins_;
  Buffer<u64> marks_, hits_, results_, result_starts_, starts_, totals_, counts_, recent_;
  Carry carried_, carry_;

  bool is_scanning_ = false;
  Mode mode_ = Mode::Ends;
  u64 capacity_ = 0;
  u32 step_ = 0;  ///< The length of the next window.
  std::array<u64, 2> host_totals_{};
  Findings findings_;
};

}  // namespace lockstep::match
