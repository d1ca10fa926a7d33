// The second stage of a window. It links the sorted hits into chains, and runs each expression's automaton
// along its chains.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class Confirming {
 public:
  explicit Confirming(Workspace& workspace);

  /// An expression that passes a limit is given up, which `Totals::long_chains` then shows.
  void record(const Window& window, const WindowBuffers& buffers, const Buffer<u64>& hits,
              const Limits& limits);

 private:
  Workspace& work_;
  u32 most_words_ = 1;   ///< The words of states of the largest expression.
  u32 long_counts_ = 0;  ///< The expressions that have one.
};

}  // namespace lockstep::match
