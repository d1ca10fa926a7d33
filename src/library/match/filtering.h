// The first stage of a window. It finds the literals, and the hits: the places where a regular expression may
// match.
#pragma once

#include <set>

#include "library/match/workspace.h"

namespace lockstep::match {

class Filtering {
 public:
  explicit Filtering(Workspace& workspace);

  u32 longest_literal() const { return longest_literal_; }
  /// Loads the kernels that most windows need. It may run beside `record`.
  void load_kernels() const;
  /// `swept` has, in ascending order, the expressions that need no hits.
  void record(const Window& window, const WindowBuffers& buffers, std::span<const u32> swept);

 private:
  /// The first position at which a gram of the window's matches may lie.
  u32 start_of(const Window& window) const;
  void record_sieves(const Window& window, const WindowBuffers& buffers, std::span<const u32> swept);
  void record_search(const Window& window, const WindowBuffers& buffers);
  const Kernel& search_kernel();
  const Kernel& sift_kernel() const;
  const Kernel& seed_kernel() const;

  Workspace& work_;
  /// The expressions in each sieve. `max_regexes` stands for its literals, which are never swept.
  std::array<std::set<u32>, first_tier::Bloom / sieve_buckets> members_;
  u32 longest_literal_ = 1;
  bool copies_filter_ = true;
};

}  // namespace lockstep::match
