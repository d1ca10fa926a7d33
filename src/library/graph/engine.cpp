#include "library/graph/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/graph/codes.h"

namespace lockstep::graph {
namespace {

ResidentRows make_resident(const Device& device, const Adjacency& adjacency, const Csr& rows) {
  const auto owner = std::make_shared<const Adjacency>(adjacency);
  const auto place = [&](std::span<const u32> array) { return kit::share(device, array, owner); };
  return {place(rows.offsets), place(rows.targets), place(rows.labels)};
}

}  // namespace

Engine::Engine(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule)
    : kernels_(std::move(kernels)),
      schedule_(schedule),
      is_undirected_(adjacency.is_undirected()),
      outgoing_(make_resident(device(), adjacency, adjacency.outgoing())),
      incoming_(is_undirected_ ? outgoing_ : make_resident(device(), adjacency, adjacency.incoming())),
      list_(device()),
      scratch_(device()) {
  for (const u32 label : adjacency.outgoing().labels) largest_label_ = std::max(largest_label_, label);
}

Call::Call(Engine& engine, Direction direction, const Subgraph& within)
    : engine_(engine), lock_(engine.mutex_), view_{engine.outgoing_, engine.incoming_} {
  list().clear();  // An earlier call may have ended in an error.
  if (direction == Direction::Backward) std::swap(view_.along, view_.against);
  if (within.labels) {
    require_labels();
    view_.filter = Filter::ByLabel;
    view_.allowed = set_of(Role::Allowed, *within.labels, u64{engine.largest_label_} + 1);
  }
  check_nodes(within.avoid);
  if (!within.avoid.empty()) view_.avoided = set_of(Role::Avoided, within.avoid, node_count());
}

Call::Call(Engine& engine, u32 allow_mask) : Call(engine, Direction::Forward, {}) {
  require_labels();
  view_.filter = Filter::ByMask;
  view_.allow_mask = allow_mask;
}

void Call::require_labels() const {
  if (view_.along.kinds.size() == view_.along.targets.size()) return;
  throw Error(codes::no_such_label,
              "the call chooses edges by label or kind, but the graph's edges have none",
              "give each edge a label when the graph is made.");
}

Buffer<u32> Call::upload(Role role, std::span<const u32> elements) {
  Buffer<u32> to = buffer(role, elements.size());
  if (!to.empty()) list().upload(to, elements);
  return to;
}

void Call::submit() {
  list().submit();
  list().clear();
}

void Call::check_nodes(std::span<const u32> nodes) const {
  const auto stray = std::ranges::find_if(nodes, [this](u32 node) { return node >= node_count(); });
  if (stray == nodes.end()) return;
  throw Error(codes::no_such_node,
              fmt::format("there is no node {}: the graph has {} nodes", *stray, node_count()),
              "number the nodes from 0; `Names::find` gives the number of a file's id.");
}

Buffer<u32> Call::set_of(Role role, std::span<const u32> members, u64 bits) {
  Buffer<u32> set = buffer(role, bitset_words(bits));
  kernels().record_set(list(), upload(Role::Seeds, members), set);
  submit();
  return set;
}

}  // namespace lockstep::graph
