// Runs the kernels over a text, a window at a time.
//
// A window goes through `search` (kernels/filter.lk), which gives the literals' results and the
// expressions' hits. The hits are sorted and go through `link` and `confirm` (kernels/confirm.lk), and then
// the results are sorted. Only the expressions' live states pass from one window to the next, so a window
// whose lists overflow is simply run again, shorter. So is one in which a chain of hits proves too long, with
// that expression swept (kernels/sweep.lk).
#pragma once

#include <deque>

#include "library/match/tables.h"
#include "library/match/tuning.h"
#include "support/host_memory.h"
#include "support/thread_pool.h"

namespace lockstep::match {

/// As in kernels/common.lk.
enum class Mode : u8 { Ends, Spans, Counts, Occurrences };

/// The bytes that a batch has after `last`, unless the text ends sooner or a stream is flushed.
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
  /// The files whose UTF-8 byte order mark is left out of the stream, but counts in their offsets. Ascending.
  std::vector<u64> marked_files;

  /// The index in `file_ends` of the file that holds this byte.
  u32 file_at(u32 position) const;
  /// In the stream.
  u64 file_start(u32 index) const { return index == 0 ? first_file_start : origin + file_ends[index - 1]; }
};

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
  /// For spans, as offsets in the stream plus 1. Those of literals mean nothing, and a set of literals has
  /// none.
  Buffer<u64> resident_starts;
  std::span<u64> keys;  ///< These two again, in the host's memory.
  std::span<u64> starts;
  std::vector<LiveStart> live_starts;  ///< For spans: those of the states that live at `last`.
  std::vector<u64> counts;
};

/// Turns findings into results.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual Mode mode() const = 0;
  /// How many bytes before `first` it reads.
  virtual u32 history() const { return 0; }
  /// Whether it reads the keys on the host. If so, it takes them while the device works on the next window.
  virtual bool works_on_host() const { return true; }
  virtual void take(const Batch& batch, Findings& findings) = 0;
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
    void end_carried_file(const Batch& batch);

    Engine& engine_;
    Collector& collector_;
    bool is_inside_file_ = false;  ///< No file was known to end with the latest window.
  };

  /// Whether `resident` copies.
  bool has_own_memory() const;
  /// The text of a scan's batch of this number. It lasts until the call for the next but one, and no longer
  /// than the bytes. Another thread may call this while the batch before is scanned.
  Buffer<u8> resident(std::string_view bytes, u64 number);
  /// `to` becomes the keys, with this added to their places.
  void rebase(const Buffer<u64>& keys, u64 origin, const Buffer<u64>& to);

  const Device device;
  const PatternSet patterns;
  const Tables& tables;
  const Tuning tuning;
  ThreadPool pool;  ///< For collectors.

 private:
  /// The generic arguments of the kernels.
  struct Shape {
    u32 search_group;
    u32 confirm_group;
    u32 stage;
  };

  struct Window {
    const Batch& batch;
    Buffer<u32> file_ends;
    u32 first;
    u32 last;
    bool goes_on;  ///< No file ends at `last`.

    u32 length() const { return last - first; }
  };

  /// The states of all expressions at one position.
  struct Carry {
    Buffer<u64> states;
    Buffer<u64> starts;
  };

  /// Windows take turns at two of these, so that one is collected while the other is filled.
  struct Output {
    Buffer<u64> keys;
    Buffer<u64> starts;
    HostBlock host;
    Findings findings;
  };

  /// As in kernels/common.lk.
  struct Totals {
    u64 results = 0;
    u64 hits = 0;
    u64 long_chains = 0;

    u64 needed() const { return std::max(results, hits); }
  };

  void begin(Mode mode);
  Window next_window(const Batch& batch, const Buffer<u32>& file_ends, u32 first) const;
  /// False if it must be run again. Then only the plan has changed.
  bool try_window(const Window& window);
  Totals filter(const Window& window);
  void confirm(const Window& window, u32 count);
  const Kernel& search_kernel();
  Totals read_totals();
  void plan_step(const Window& window, u64 needed);
  void order_findings(const Window& window, u64 count);
  void read_live_starts(std::vector<LiveStart>& live);
  void bring_to_host(Output& output) const;
  Output& output() { return outputs_[windows_ % 2]; }

  // sweeps.cpp
  u32 segments_for(u32 length, u64 regexes) const;
  u32 longest_chain(const Window& window) const;
  void note_long_chains();
  void forget_long_chains();
  void sweep(const Window& window);
  void sweep_group(const Window& window, u32 first, u32 count, u32 words);

  // ordering.cpp
  void sort(const Buffer<u64>& keys, const Buffer<u64>& values = {});
  /// The same for results, whose places lie from `least` to `most`.
  void sort_results(const Buffer<u64>& keys, const Buffer<u64>& values, u32 least, u32 most);

  void submit();
  const Kernel& kernel(std::string_view file, const std::string& choice);
  void launch(const Kernel& kernel, std::span<const Argument> arguments);
  template <class... Types>
    requires Arguments<Types...>
  void launch(const Kernel& kernel, const Types&... arguments) {
    const std::array<Argument, sizeof...(Types)> all{Argument(arguments)...};
    launch(kernel, std::span<const Argument>(all));
  }

  /// The start of `kept`, which loses its contents if it must grow.
  template <Element T>
  Buffer<T> room(Buffer<T>& kept, u64 length) const {
    if (kept.size() < length) {
      kept = {};  // First, so that the old and the new need not fit side by side.
      kept = device.allocate<T>(length + length / 8);
    }
    return kept.slice(0, length);
  }

  const Shape shape_;
  std::deque<std::pair<std::string, Kernel>> kernels_;
  parallel::Algorithms algorithms_;
  CommandList list_;
  u32 longest_literal_ = 1;
  u32 most_words_ = 1;
  bool copies_filter_ = true;

  Buffer<u64> tier_masks_, entries_, data_;
  Buffer<u32> filter_, buckets_, headers_, unfiltered_;
  Buffer<u8> class_maps_;

  std::array<Buffer<u8>, 2> texts_;
  Buffer<u8> marks_;
  Buffer<u32> file_ends_, taken_, begins_, is_swept_, swept_regexes_, frontiers_, tile_counts_;
  Buffer<u64> hits_, starts_, totals_, counts_, recent_, spare_keys_, spare_values_;
  Carry carried_, carry_;
  std::array<Output, 2> outputs_;

  bool is_scanning_ = false;
  Mode mode_ = Mode::Ends;
  u64 capacity_ = 0;
  u32 step_ = 0;            ///< The length of the next window.
  u64 windows_ = 0;         ///< That have been finished.
  std::vector<u32> swept_;  ///< The expressions that had long chains, from the fewest words to the most.
  u64 swept_until_ = 0;     ///< The window from which they go back to hits.
};

}  // namespace lockstep::match
