// What a `Graph` keeps on its device, and the means by which its calls record their launches.
#pragma once

#include <lockstep/graph.h>

#include "library/graph/kernels.h"
#include "library/graph/schedule.h"

namespace lockstep::graph {

/// `Rows` in kernels/edges.lk.
struct ResidentRows {
  Buffer<u32> offsets;
  Buffer<u32> targets;
  Buffer<u32> kinds;
  LOCKSTEP_FIELDS(offsets, targets, kinds)
};

/// A graph as one call sees it: `View` in kernels/edges.lk.
struct View {
  ResidentRows along;    ///< The edges that the call follows.
  ResidentRows against;  ///< The same edges, reversed. If they are empty, no step pulls.
  Filter filter = Filter::AllEdges;
  Buffer<u32> allowed;
  u32 allow_mask = 0;
  Buffer<u32> avoided;
  LOCKSTEP_FIELDS(along, against, allowed, allow_mask, avoided)
};

/// The slots of scratch memory, by what they hold.
enum class Role : u8 { Allowed, Avoided, Seeds, Sets, Summaries, Rows, Distances, Queue };

class Engine {
 public:
  Engine(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule);

  const Device& device() const { return kernels_->device(); }
  u32 node_count() const { return static_cast<u32>(outgoing_.offsets.size() - 1); }
  bool is_undirected() const { return is_undirected_; }

 private:
  friend class Call;

  std::shared_ptr<Kernels> kernels_;
  Schedule schedule_;
  bool is_undirected_;
  ResidentRows outgoing_;
  ResidentRows incoming_;
  u32 largest_label_ = 0;

  std::mutex mutex_;
  CommandList list_;
  kit::ScratchPool scratch_;
};

/// Gives one call exclusive use of the engine's command list and scratch memory.
class Call {
 public:
  Call(Engine& engine, Direction direction, const Subgraph& within);
  Call(Engine& engine, u32 allow_mask);

  const View& view() const { return view_; }
  const Schedule& schedule() const { return engine_.schedule_; }
  u32 node_count() const { return engine_.node_count(); }
  CommandList& list() { return engine_.list_; }
  Kernels& kernels() { return *engine_.kernels_; }
  const Kernel& kernel(KernelName name) { return kernels().get(name, schedule().group, view_.filter); }

  /// Scratch memory, whose contents are unspecified.
  Buffer<u32> buffer(Role role, u64 length) { return engine_.scratch_.take<u32>(role, length); }
  /// The elements must last until `submit`.
  Buffer<u32> upload(Role role, std::span<const u32> elements);
  /// Runs the list, and empties it.
  void submit();

  /// Throws G003 unless the graph has all of these.
  void check_nodes(std::span<const u32> nodes) const;
  /// Makes a bitset on the device, and waits for it.
  Buffer<u32> set_of(Role role, std::span<const u32> members, u64 bits);

 private:
  void require_labels() const;

  Engine& engine_;
  std::scoped_lock<std::mutex> lock_;
  View view_;
};

struct GraphAccess {
  /// For tests and tuning: a graph with any schedule, and with kernels that other graphs share.
  static Graph make(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule) {
    return Graph(std::make_shared<Engine>(adjacency, std::move(kernels), schedule));
  }
  static Engine& engine(const Graph& graph) { return *graph.engine_; }
};

}  // namespace lockstep::graph
