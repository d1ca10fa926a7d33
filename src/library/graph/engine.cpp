#include "library/graph/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/graph/adjacency.h"
#include "library/graph/codes.h"

namespace lockstep::graph {
namespace {

ResidentRows make_resident(const Device& device, const Adjacency& adjacency, const Csr& rows) {
  const auto owner = std::make_shared<const Adjacency>(adjacency);
  const auto place = [&](auto array) { return kit::share(device, array, owner); };
  return {place(rows.offsets), place(rows.targets), place(rows.labels), place(rows.weights)};
}

struct FetchedRows {
  explicit FetchedRows(const ResidentRows& rows)
      : offsets(rows.offsets.read()),
        targets(rows.targets.read()),
        labels(rows.kinds.read()),
        weights(rows.weights.read()) {}
  Csr csr() const { return {offsets, targets, labels, weights}; }

  std::vector<u32> offsets;
  std::vector<u32> targets;
  std::vector<u32> labels;
  std::vector<f64> weights;
};

}  // namespace

void check_bitsets(std::string_view name, std::span<const u32> words, u64 count, u64 bits) {
  const u64 each = bitset_words(bits);
  if (words.size() != count * each) {
    throw Error(codes::wrong_bitset,
                fmt::format("`{}` has {} words, but {} sets of {} bits take {}", name, words.size(), count,
                            bits, count * each),
                "give each set its own whole words: bit i is bit i % 32 of word i / 32.");
  }
  for (u64 set = 0; set < count && bits % 32 != 0; ++set) {
    const u32 surplus = words[(set + 1) * each - 1] >> (bits % 32);
    if (surplus == 0) continue;
    throw Error(codes::wrong_bitset,
                fmt::format("set {} of `{}` has bit {}, but there are only {}", set, name,
                            bits + std::countr_zero(surplus), bits),
                "clear the unused bits of each set's last word.");
  }
}

Engine::Engine(const Adjacency& adjacency, std::shared_ptr<Kernels> kernels, const Schedule& schedule)
    : kernels_(std::move(kernels)),
      schedule_(schedule),
      is_undirected_(adjacency.is_undirected()),
      outgoing_(make_resident(device(), adjacency, adjacency.outgoing())),
      incoming_(is_undirected_ ? outgoing_ : make_resident(device(), adjacency, adjacency.incoming())),
      list_(device()),
      scratch_(device()),
      adjacency_(adjacency) {
  for (const u32 label : adjacency.outgoing().labels) largest_label_ = std::max(largest_label_, label);
}

Engine::Engine(ResidentRows outgoing, const std::optional<ResidentRows>& incoming, u32 largest_label,
               std::shared_ptr<Kernels> kernels)
    : kernels_(std::move(kernels)),
      schedule_(choose_schedule(device().traits(), outgoing.offsets.size() - 1, outgoing.targets.size())),
      is_undirected_(!incoming),
      outgoing_(std::move(outgoing)),
      incoming_(incoming.value_or(outgoing_)),
      largest_label_(largest_label),
      list_(device()),
      scratch_(device()) {}

Adjacency Engine::adjacency() {
  const std::scoped_lock lock(mutex_);
  if (!adjacency_) {
    const auto rows = std::make_shared<std::vector<FetchedRows>>();
    rows->emplace_back(outgoing_);
    if (!is_undirected_) rows->emplace_back(incoming_);
    adjacency_ = AdjacencyAccess::adopt(rows->front().csr(), rows->back().csr(), rows);
  }
  return *adjacency_;
}

Engine& Engine::for_serial_steps() {
  if (kernels_->runs_serial_steps()) return *this;
  const Adjacency rows = adjacency();
  const std::scoped_lock lock(mutex_);
  if (!on_host_) {
    const std::shared_ptr<Kernels> host = kernels_->on_host();
    on_host_ = std::make_unique<Engine>(
        rows, host, choose_schedule(host->device().traits(), node_count(), outgoing_.targets.size()));
  }
  return *on_host_;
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
  Kernels::Blocks blocks(kernels());
  blocks->from_indices(list(), upload(Role::Seeds, members), set);
  submit();
  return set;
}

Buffer<u32> Call::complement(Role role, const Buffer<u32>& set) {
  Buffer<u32> others = buffer(role, set.size());
  kit::Launch(kernels().get("trim.lk", "complement"),
              {{"set", set}, {"nodes", node_count()}, {"others", others}})
      .record(list());
  return others;
}

}  // namespace lockstep::graph
