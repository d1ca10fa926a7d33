// The kernels under kernels/, and the constants that they share with the host.
#pragma once

#include <lockstep/parallel.h>

#include <list>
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

/// The words that a step toward the strong components, or toward their graph, reports.
namespace census_word {
enum : u8 { OpenNodes, OpenEdges, MutualNodes, Pivot, Count };
}  // namespace census_word

/// The words that a search for levels reports. It has given up if `Levels` is `unreached`.
namespace order_word {
enum : u8 { Placed, Levels, Count };
}  // namespace order_word

/// The words that `survey_weights` reports.
namespace survey_word {
enum : u8 { BadEdge, WeightBytes, Sampled, Logarithms, Count };
}  // namespace survey_word

enum class KernelName : u8 { Search, Batch, Collect, Path, Components, Dataflow };

/// Any number of graphs and threads may share one.
class Kernels {
 public:
  explicit Kernels(const Device& device);

  /// Those that the device's other graphs use, so that a new graph parses and loads nothing.
  static std::shared_ptr<Kernels> shared_on(const Device& device);

  const Device& device() const { return set_.device(); }
  /// `group` is `Schedule::group`.
  const Kernel& get(KernelName name, u32 group, Filter filter);
  const Kernel& get(std::string_view file, std::string_view name,
                    std::initializer_list<kit::Generic> generics = {}) {
    return set_.get(file, name, generics);
  }

  /// Whether this device can be left the steps that are serial by nature. One thread of a GPU is a hundred
  /// times slower than one of the CPU.
  bool runs_serial_steps() const { return device().traits().kind != DeviceKind::Gpu; }
  /// The CPU's kernels, for a device that cannot.
  std::shared_ptr<Kernels> on_host();

  /// Building blocks that are one caller's alone while this lives. It must outlive their submission.
  class Blocks {
   public:
    explicit Blocks(Kernels& kernels);
    Blocks(const Blocks&) = delete;
    Blocks& operator=(const Blocks&) = delete;
    ~Blocks();

    parallel::Algorithms* operator->() { return &borrowed_.front(); }

   private:
    Kernels& kernels_;
    std::list<parallel::Algorithms> borrowed_;
  };

 private:
  kit::KernelSet set_;
  std::mutex mutex_;  ///< Guards the rest.
  std::list<parallel::Algorithms> idle_blocks_;
  std::shared_ptr<Kernels> host_;
};

}  // namespace lockstep::graph
