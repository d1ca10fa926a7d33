// The stage for expressions that would take too long to confirm hit by hit. It runs them over the whole
// window, in parallel segments: together by a deterministic automaton where only their ends are wanted and
// that is small, and otherwise each by its position automaton.
#pragma once

#include "library/match/dfa_sweeping.h"

namespace lockstep::match {

class Sweeping {
 public:
  explicit Sweeping(Workspace& workspace)
      : work_(workspace), dfas_(workspace), lacks_dfa_(workspace.tables.regexes()) {}

  void begin_scan(Mode mode, const Buffer<u32>& is_swept);
  /// Where confirming has taken as long as a sweep of the window would. It records the reset of `spent`.
  Limits limits(const Window& window, const WindowBuffers& buffers);

  /// In ascending order.
  std::span<const u32> swept() const { return swept_; }
  /// Sweeps, for the next few windows, the expressions that `is_swept` marks.
  void adopt(const Buffer<u32>& is_swept);
  void finish_window(const Buffer<u32>& is_swept);

  void record(const Window& window, const WindowBuffers& buffers);
  /// Completes the states that leave the window, once its commands have run.
  void record_carry(const WindowBuffers& buffers) { dfas_.record_carry(buffers); }

 private:
  /// Sends all expressions back to hits.
  void release(const Buffer<u32>& is_swept);
  u32 segments_for(u32 length, u64 regexes, u64 shortest) const;
  void record_group(const Window& window, const WindowBuffers& buffers, const Buffer<u32>& regexes, u32 words,
                    bool has_long_count);

  Workspace& work_;
  DfaSweeping dfas_;
  std::vector<bool> lacks_dfa_;  ///< For each expression, whether that has been found out.
  bool finds_spans_ = false;
  std::vector<u32> alone_;  ///< The swept expressions that `dfas_` does not have.
  std::vector<u32> swept_;
  u32 term_ = 0;  ///< The windows for which expressions are adopted.
  u32 remaining_windows_ = 0;
};

}  // namespace lockstep::match
