// The stage for expressions whose chains of hits are too long for one invocation. It runs their automata over
// the whole window, in parallel segments.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class Sweeping {
 public:
  explicit Sweeping(Workspace& workspace) : work_(workspace) {}

  /// The length at which a chain has taken as long as a sweep of the window would.
  u32 longest_chain(const Window& window) const;

  bool has_expressions() const { return !swept_.empty(); }
  /// Sweeps, for the next few windows, the expressions that `is_swept` marks.
  void adopt(const Buffer<u32>& is_swept);
  /// Sends all expressions back to hits.
  void release(const Buffer<u32>& is_swept);
  void finish_window(const Buffer<u32>& is_swept);

  void record(const Window& window, const WindowBuffers& buffers);

 private:
  u32 segments_for(u32 length, u64 regexes) const;
  void record_group(const Window& window, const WindowBuffers& buffers, const Buffer<u32>& regexes,
                    u32 words);

  Workspace& work_;
  std::vector<u32> swept_;  ///< The expressions, from the fewest words of states to the most.
  Buffer<u32> resident_swept_;
  u32 remaining_windows_ = 0;
};

}  // namespace lockstep::match
