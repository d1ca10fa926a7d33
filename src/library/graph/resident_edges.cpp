// Builds a graph's rows on its device, by a stable sort of the edges.
#include <fmt/core.h>

#include "library/graph/adjacency.h"
#include "library/graph/engine.h"

namespace lockstep::graph {
namespace {

void require_numbers(std::string_view name, const AnyBuffer& column, bool takes_floats) {
  const bool is_float = column.type() == Type::F32 || column.type() == Type::F64;
  if (!column.empty() && (size_of(column.type()) < sizeof(u32) || (is_float && !takes_floats)))
    kit::require_type({name, column}, takes_floats ? Type::F64 : Type::U32);
}

class RowBuilder {
 public:
  RowBuilder(const Device& device, const ResidentEdges& edges)
      : device_(device),
        kernels_(Kernels::shared_on(device)),
        list_(device),
        edges_(edges.sources.size()),
        arcs_(edges.undirected ? 2 * edges_ : edges_) {}

  std::shared_ptr<Engine> build(const ResidentEdges& edges) {
    check_graph_size(edges.nodes.value_or(0), arcs_);
    const Buffer<u32> sources = device_.allocate<u32>(arcs_);
    const Buffer<u32> targets = device_.allocate<u32>(arcs_);
    const u64 bound = edges.nodes.value_or(limits::graph_nodes);
    const u32 used = std::max(narrow("source", edges.sources, sources, bound),
                              narrow("target", edges.targets, targets, bound));
    nodes_ = edges.nodes.value_or(used);
    check_graph_size(nodes_, arcs_);
    u32 label_count = 0;
    if (!edges.labels.empty()) {
      labels_ = device_.allocate<u32>(arcs_);
      label_count = narrow("label", edges.labels, labels_, unreached);
    }
    if (!edges.weights.empty()) {
      weights_ = device_.allocate<f64>(arcs_);
      kit::Launch(kernels_->get("building.lk", "widen", {edges.weights.type()}),
                  {{"column", edges.weights}, {"weights", weights_.slice(0, edges_)}})
          .record(list_);
    }
    if (edges.undirected) {
      append_reversed(sources, targets);
      append_reversed(targets, sources);
      append_reversed(labels_, labels_);
      append_reversed(weights_, weights_);
    }
    ResidentRows outgoing = sorted_rows(sources, targets);
    const auto incoming = edges.undirected ? std::nullopt : std::optional(sorted_rows(targets, sources));
    return std::make_shared<Engine>(std::move(outgoing), incoming, std::max(label_count, 1U) - 1, kernels_);
  }

 private:
  // Gives 1 plus the largest number.
  u32 narrow(std::string_view what, const AnyBuffer& column, const Buffer<u32>& to, u64 bound) {
    if (column.empty()) return 0;
    const Schedule schedule = choose_schedule(device_.traits(), 0, edges_);
    const std::vector<u32> faults =
        kit::Launch(kernels_->get("building.lk", "narrow", {schedule.group, column.type()}),
                    {{"column", column}, {"bound", bound}, {"narrowed", to}})
            .on(schedule.grid())
            .run()
            .get<u32>("faults");
    if (faults[0] == 0) return faults[1];
    throw malformed_graph(
        fmt::format("the {} of edge {} is negative, or not below {}", what, ~faults[0], bound));
  }

  // The second half of a column is for the edges that lead back.
  void append_reversed(const AnyBuffer& column, const AnyBuffer& from) {
    if (!column.empty()) list_.copy(column.slice(edges_, edges_), from.slice(0, edges_));
  }

  ResidentRows sorted_rows(const Buffer<u32>& sources, const Buffer<u32>& targets) {
    const ResidentRows rows{device_.allocate<u32>(nodes_ + 1), device_.allocate<u32>(arcs_),
                            device_.allocate<u32>(labels_.size()), device_.allocate<f64>(weights_.size())};
    if (arcs_ == 0) return rows;
    Kernels::Blocks blocks(*kernels_);
    const Buffer<u32> sorted = device_.allocate<u32>(arcs_);
    if (labels_.empty() && weights_.empty()) {
      blocks->sort(list_, sources, targets, sorted, rows.targets);
    } else {
      const Buffer<u32> order = device_.allocate<u32>(arcs_);
      list_.launch(kernels_->get("building.lk", "count_off"), order);
      blocks->sort(list_, sources, order, sorted, order);
      blocks->gather(list_, targets, order, rows.targets);
      if (!labels_.empty()) blocks->gather(list_, labels_, order, rows.kinds);
      if (!weights_.empty()) blocks->gather(list_, weights_, order, rows.weights);
    }
    list_.launch(kernels_->get("building.lk", "find_offsets"), sorted, rows.offsets);
    list_.submit();
    list_.clear();
    return rows;
  }

  const Device& device_;
  std::shared_ptr<Kernels> kernels_;
  CommandList list_;
  u64 edges_;
  u64 arcs_;
  u64 nodes_ = 0;
  Buffer<u32> labels_;
  Buffer<f64> weights_;
};

}  // namespace
}  // namespace lockstep::graph

lockstep::Graph lockstep::Graph::from_edges(const Device& device, const ResidentEdges& edges) {
  if (edges.sources.size() != edges.targets.size()) {
    throw graph::malformed_graph(
        fmt::format("there are {} sources and {} targets", edges.sources.size(), edges.targets.size()));
  }
  graph::check_column_lengths(edges.sources.size(), edges.labels.size(), edges.weights.size());
  graph::require_numbers("the sources", edges.sources, false);
  graph::require_numbers("the targets", edges.targets, false);
  graph::require_numbers("the labels", edges.labels, false);
  graph::require_numbers("the weights", edges.weights, true);
  return Graph(graph::RowBuilder(device, edges).build(edges));
}
