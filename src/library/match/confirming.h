// The second stage of a window. It links the sorted hits into chains, and runs each expression's automaton
// along its chains.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class Confirming {
 public:
  explicit Confirming(Workspace& workspace);

  /// A chain of more than `longest_chain` bytes is given up, which `Totals::long_chains` then shows.
  void record(const Window& window, const WindowBuffers& buffers, const Buffer<u64>& hits, u32 longest_chain);

 private:
  Workspace& work_;
  u32 most_words_ = 1;  ///< The words of states of the largest expression.
};

}  // namespace lockstep::match
