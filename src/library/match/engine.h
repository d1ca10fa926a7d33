// Runs the kernels over a text, a window at a time. A window goes through these stages:
//
//   Filtering   gives the literals' results and the expressions' hits;
//   Confirming  runs the expressions at their hits, once those are sorted;
//   Sweeping    runs the expressions whose hits lie too close together over the whole window;
//   Ordering    sorts the results, which an `Output` then brings to the host.
//
// Only the expressions' live states pass from one window to the next. So a window whose lists overflow is
// simply run again, shorter. So is one in which a chain of hits proves too long, with that expression swept.
#pragma once

#include "library/match/confirming.h"
#include "library/match/filtering.h"
#include "library/match/ordering.h"
#include "library/match/readback.h"
#include "library/match/sweeping.h"
#include "library/match/window_plan.h"
#include "support/thread_pool.h"

namespace lockstep::match {

class Engine {
 public:
  Engine(const Device& owner, const PatternSet& set, Tuning sizes);

  /// One scan, which has exclusive use of the engine. Its batches must come in order.
  class Scan {
   public:
    Scan(Engine& engine, Collector& collector);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    ~Scan() {
      engine_.is_scanning_ = false;
      engine_.has_scanned_ = true;
    }

    /// The bytes that a batch must have before `first`, unless a file starts sooner.
    u32 history() const;
    void run(const Batch& batch);

   private:
    void end_carried_file(const Batch& batch);

    Engine& engine_;
    Collector& collector_;
    bool is_inside_file_ = false;  ///< No file was known to end with the latest window.
  };

  bool has_scanned() const { return has_scanned_; }
  /// Spares the first window some of its wait. Another thread may call this during a scan.
  void load_kernels() const { filtering_.load_kernels(); }

  /// Whether `resident` copies.
  bool has_own_memory() const { return !device.shares_host_memory(); }
  /// Puts the text of the batch with this number on the device. The buffer is valid until the call with
  /// `number + 2`, and no longer than the bytes. Another thread may call this while the batch before is
  /// scanned.
  Buffer<u8> resident(std::string_view bytes, u64 number);
  /// Records a copy of the keys, with `origin` added to the place of each.
  void rebase(const Buffer<u64>& keys, u64 origin, const Buffer<u64>& to);

  void start_profile();
  std::vector<PatternCost> profile() const;

  const Device device;
  const PatternSet patterns;
  const Tables& tables;
  const Tuning tuning;
  ThreadPool pool;  ///< For collectors.

 private:
  void begin_scan(Mode mode);
  /// Gives false if the window must be run again. Then only the plan and the swept expressions have changed.
  bool try_window(const Window& window);
  void prepare_buffers(Mode mode);
  Totals read_totals();
  void order_findings(const Window& window, u64 count);
  Output& output() { return outputs_[finished_windows_ % 2]; }

  Workspace work_;
  WindowPlan plan_;
  Filtering filtering_;
  Confirming confirming_;
  Sweeping sweeping_;
  Ordering ordering_;

  WindowBuffers buffers_;
  /// Batches alternate between these, so that two threads can each upload one.
  std::array<kit::ScratchPool, 2> texts_;
  /// Windows alternate between these, so that one is collected while the other is filled.
  std::array<Output, 2> outputs_;
  u64 finished_windows_ = 0;
  bool is_scanning_ = false;
  bool has_scanned_ = false;
};

}  // namespace lockstep::match
