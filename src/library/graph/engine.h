// What a `Graph` keeps on its device, and the means by which its calls record their launches.
#pragma once

#include <lockstep/graph.h>

#include "library/graph/kernels.h"
#include "library/graph/schedule.h"
#include "support/host_memory.h"

namespace lockstep::graph {

/// `Rows` in kernels/edges.lk.
struct ResidentRows {
  Buffer<u32> offsets;
  Buffer<u32> targets;
  Buffer<u32> kinds;
  Buffer<f64> weights = {};  ///< The few kernels that read them take them apart.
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

/// The slots of scratch memory, by what they hold. The last four have a word for each node, for any use.
enum class Role : u8 {
  Allowed,
  Avoided,
  Seeds,
  Sets,
  Summaries,
  Rows,
  Distances,
  Queue,
  Labels,
  Settled,
  Stack,
  Work0,
  Work1,
  Work2,
  Work3
};

/// Zeros on huge pages, since the faults of small ones cost as much as a quick algorithm.
template <class T>
std::vector<T> large_vector(u64 length) {
  std::vector<T> elements;
  elements.reserve(length);
  prefer_huge_pages({reinterpret_cast<std::byte*>(elements.data()), length * sizeof(T)});
  elements.resize(length);
  return elements;
}

/// What weighted searches have found out about weights that passed their check.
struct KnownWeights {
  f64 typical = 1;                    ///< About the geometric mean of those between 0 and infinity.
  Type type = Type::F64;              ///< The type in which they are read.
  std::array<AnyBuffer, 2> narrowed;  ///< In that type, by `Direction`. Each is made at its first use.
};

class Engine {
 public:
  Engine(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule);
  /// For rows that were built on the device. An undirected graph has no `incoming`.
  Engine(ResidentRows outgoing, const std::optional<ResidentRows>& incoming, u32 largest_label,
         std::shared_ptr<Kernels> kernels);

  const Device& device() const { return kernels_->device(); }
  u32 node_count() const { return static_cast<u32>(outgoing_.offsets.size() - 1); }
  bool is_undirected() const { return is_undirected_; }
  const Schedule& schedule() const { return schedule_; }
  u32 largest_label() const { return largest_label_; }

  Adjacency adjacency();
  /// The same graph where steps that are serial by nature run: this engine, or one on the CPU. No `Call` may
  /// be open on this one.
  Engine& for_serial_steps();

 private:
  friend class Call;

  std::shared_ptr<Kernels> kernels_;
  Schedule schedule_;
  bool is_undirected_;
  ResidentRows outgoing_;
  ResidentRows incoming_;
  u32 largest_label_ = 0;

  std::mutex mutex_;  // Guards the rest.
  CommandList list_;
  kit::ScratchPool scratch_;
  std::optional<Adjacency> adjacency_;
  std::unique_ptr<Engine> on_host_;
  std::optional<KnownWeights> known_weights_;
};

/// Gives one call exclusive use of the engine's command list and scratch memory.
class Call {
 public:
  Call(Engine& engine, Direction direction, const Subgraph& within);
  Call(Engine& engine, u32 allow_mask);

  const View& view() const { return view_; }
  const Schedule& schedule() const { return engine_.schedule_; }
  u32 node_count() const { return engine_.node_count(); }
  u64 edge_count() const { return view_.along.targets.size(); }
  bool is_undirected() const { return engine_.is_undirected(); }
  std::optional<KnownWeights>& known_weights() { return engine_.known_weights_; }
  CommandList& list() { return engine_.list_; }
  Kernels& kernels() { return *engine_.kernels_; }
  const Kernel& kernel(KernelName name) { return kernels().get(name, schedule().group, view_.filter); }
  /// One whose generic parameters are the workgroup's size and the filter, or for a serial one the filter
  /// alone.
  const Kernel& kernel(std::string_view file, std::string_view name) {
    return kernels().get(file, name, {schedule().group, view_.filter});
  }
  const Kernel& serial_kernel(std::string_view file, std::string_view name) {
    return kernels().get(file, name, {view_.filter});
  }

  /// Scratch memory, whose contents are unspecified.
  template <Element T = u32>
  Buffer<T> buffer(Role role, u64 length) {
    return engine_.scratch_.take<T>(role, length);
  }
  /// The elements must last until `submit`.
  Buffer<u32> upload(Role role, std::span<const u32> elements);
  /// Runs the list, and empties it.
  void submit();
  /// Runs the list, and gives the words that it has left in a buffer.
  template <std::size_t count>
  std::array<u32, count> submit_and_read(const Buffer<u32>& buffer) {
    std::array<u32, count> words{};
    list().read(words, buffer);
    submit();
    return words;
  }

  /// The result that `write` leaves in the buffer that it is given. On the CPU that is the vector's own
  /// memory.
  template <Element T, class Write>
  std::vector<T> fetch(Role role, u64 length, const Write& write) {
    std::vector<T> result = large_vector<T>(length);
    const Device& device = engine_.device();
    const bool is_in_place = device.shares_host_memory() && length != 0;
    const Buffer<T> to =
        is_in_place ? Buffer<T>(device.wrap(type_of<T>, reinterpret_cast<u64>(result.data()), length))
                    : buffer<T>(role, length);
    write(to);
    if (!is_in_place && length != 0) list().read(result, to);
    submit();
    return result;
  }

  /// Throws G003 unless the graph has all of these.
  void check_nodes(std::span<const u32> nodes) const;
  /// Makes a bitset on the device, and waits for it.
  Buffer<u32> set_of(Role role, std::span<const u32> members, u64 bits);
  /// Records the making of a bitset of the nodes that are not in `set`.
  Buffer<u32> complement(Role role, const Buffer<u32>& set);

 private:
  void require_labels() const;

  Engine& engine_;
  std::scoped_lock<std::mutex> lock_;
  View view_;
};

/// Throws G005 unless the words are `count` bitsets of `bits` bits each.
void check_bitsets(std::string_view name, std::span<const u32> words, u64 count, u64 bits);

struct GraphAccess {
  /// For tests and tuning: a graph with any schedule, and with kernels that other graphs share.
  static Graph make(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule) {
    return Graph(std::make_shared<Engine>(adjacency, std::move(kernels), schedule));
  }
  static Engine& engine(const Graph& graph) { return *graph.engine_; }
};

}  // namespace lockstep::graph
