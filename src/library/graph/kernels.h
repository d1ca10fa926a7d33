// The kernels under kernels/, and the constants that they share with the host.
#pragma once

#include <lockstep/parallel.h>

#include <mutex>

namespace lockstep::graph {

/// Which edges a kernel follows.
enum class Filter : u8 {
  AllEdges,
  ByMask,   ///< Those whose kind shares a bit with `allow_mask`.
  ByLabel,  ///< Those whose kind is a member of the bitset `allowed`.
};

/// The words that a search reports about each query, in the order of the members of `ReachSummary`.
namespace summary_word {
enum : u8 { Reached, Hops, Changed, Converged, Count };
}  // namespace summary_word
inline constexpr u32 summary_words = summary_word::Count;

/// A seed of a batch is a query's number and then a node.
namespace seed_word {
enum : u8 { Query, Node, Count };
}  // namespace seed_word

/// A queue holds a node's edges in pieces of at most this many, so that several invocations share a hub.
inline constexpr u32 piece_edges = 128;

/// The most words in a node's row of a batch: 64-bit ones in scalar code, and else 32-bit ones.
inline constexpr u32 most_scalar_row_words = 4;
inline constexpr u32 most_row_words = subgroup_size;

enum class KernelName : u8 { Search, Batch, Collect, Path, Components, Dataflow };

/// Any number of graphs and threads may share one.
class Kernels {
 public:
  explicit Kernels(const Device& device);

  const Device& device() const { return set_.device(); }
  /// `group` is `Schedule::group`.
  const Kernel& get(KernelName name, u32 group, Filter filter);
  /// Records `Algorithms::from_indices`, which needs no scratch memory.
  void record_set(CommandList& list, const Buffer<u32>& members, const Buffer<u32>& set);

 private:
  kit::KernelSet set_;
  std::mutex algorithms_mutex_;
  parallel::Algorithms algorithms_;
};

}  // namespace lockstep::graph
