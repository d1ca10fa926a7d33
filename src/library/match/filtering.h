// The first stage of a window. It finds the literals, and the hits: the places where a regular expression may
// match.
#pragma once

#include "library/match/workspace.h"

namespace lockstep::match {

class Filtering {
 public:
  explicit Filtering(Workspace& workspace);

  u32 longest_literal() const { return longest_literal_; }
  void record(const Window& window, const WindowBuffers& buffers);

 private:
  void record_search(const Window& window, const WindowBuffers& buffers);
  const Kernel& search_kernel();

  Workspace& work_;
  u32 longest_literal_ = 1;
  bool copies_filter_ = true;
};

}  // namespace lockstep::match
