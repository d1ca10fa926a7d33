// The searches by hops.
#include <lockstep/graph.h>

#include "library/graph/search.h"

namespace lockstep {
namespace {

using graph::Call;
using graph::KernelName;
using graph::Role;

BatchReach run_lists(graph::Engine& engine, Graph::Queries queries, const SearchOptions& options,
                     bool wants_sets) {
  Call call(engine, options.direction, options.within);
  for (const std::vector<u32>& seeds : queries) call.check_nodes(seeds);
  return graph::run_queries(call, {.count = queries.size(), .lists = queries}, options.max_hops, wants_sets);
}

Reach only_query(BatchReach batch) { return {batch.summaries.front(), std::move(batch.frontier_out)}; }

ReachSummary measure_distances(Call& call, const Buffer<u32>& to, Graph::Seeds seeds, u32 max_hops) {
  call.check_nodes(seeds);
  graph::SearchBuffers buffers = buffers_for(call, seeds);
  buffers.distances = to;
  std::array<u32, graph::summary_words> summary{};
  record_search(call.list(), call.kernels(), call.schedule(), call.view(), buffers, max_hops);
  call.list().read(summary, buffers.summary);
  call.submit();
  return graph::summary_of(summary);
}

}  // namespace

Graph::Graph(const Device& device, const Adjacency& adjacency)
    : Graph(graph::GraphAccess::make(adjacency, graph::Kernels::shared_on(device),
                                     graph::choose_schedule(device.traits(), adjacency.node_count(),
                                                            adjacency.outgoing().targets.size()))) {}

const Device& Graph::device() const { return engine_->device(); }
u32 Graph::node_count() const { return engine_->node_count(); }
Adjacency Graph::adjacency() const { return engine_->adjacency(); }

Reach Graph::reach(Seeds seeds, const SearchOptions& options) const {
  return only_query(reach_batch(std::array{std::vector(seeds.begin(), seeds.end())}, options));
}

ReachSummary Graph::count(Seeds seeds, const SearchOptions& options) const {
  return count_batch(std::array{std::vector(seeds.begin(), seeds.end())}, options).front();
}

BatchReach Graph::reach_batch(Queries queries, const SearchOptions& options) const {
  return run_lists(*engine_, queries, options, true);
}

std::vector<ReachSummary> Graph::count_batch(Queries queries, const SearchOptions& options) const {
  return run_lists(*engine_, queries, options, false).summaries;
}

std::vector<u32> Graph::distances(Seeds seeds, const SearchOptions& options) const {
  Call call(*engine_, options.direction, options.within);
  return call.fetch<u32>(Role::Distances, node_count(), [&](const Buffer<u32>& to) {
    measure_distances(call, to, seeds, options.max_hops);
  });
}

ReachSummary Graph::distances(const Buffer<u32>& to, Seeds seeds, const SearchOptions& options) const {
  element_count(to.size_bytes(), Type::U32, node_count());
  Call call(*engine_, options.direction, options.within);
  return measure_distances(call, to, seeds, options.max_hops);
}

std::vector<u32> Graph::shortest_path(Seeds seeds, u32 target, const SearchOptions& options) const {
  return std::move(shortest_paths(seeds, {&target, 1}, options).front());
}

std::vector<std::vector<u32>> Graph::shortest_paths(Seeds seeds, std::span<const u32> targets,
                                                    const SearchOptions& options) const {
  Call call(*engine_, options.direction, options.within);
  call.check_nodes(targets);
  const Buffer<u32> distances = call.buffer(Role::Distances, node_count());
  measure_distances(call, distances, seeds, options.max_hops);
  std::vector<std::vector<u32>> paths;
  for (const u32 target : targets) {
    const u32 hops = distances.slice(target, 1).read().front();
    paths.emplace_back();
    if (hops == unreached) continue;
    paths.back() =
        kit::Launch(call.kernel(KernelName::Path),
                    {{"view", call.view()}, {"distances", distances}, {"target", target}, {"hops", hops}})
            .run()
            .get<u32>("path");
  }
  return paths;
}

Reach persistent_bfs(const Graph& graph, std::span<const u32> frontier_in, u32 allow_mask, u32 max_iters) {
  return only_query(persistent_bfs_batch(graph, frontier_in, 1, allow_mask, max_iters));
}

BatchReach persistent_bfs_batch(const Graph& graph, std::span<const u32> frontier_in, u32 queries,
                                u32 allow_mask, u32 max_iters) {
  graph::check_bitsets("frontier_in", frontier_in, queries, graph.node_count());
  Call call(graph::GraphAccess::engine(graph), allow_mask);
  return graph::run_queries(call, {.count = queries, .sets = frontier_in}, max_iters, true);
}

PersistentBfs::PersistentBfs(const Device& device) : kernels_(std::make_shared<graph::Kernels>(device)) {}

void PersistentBfs::record(CommandList& list, const Buffers& buffers, u32 allow_mask, u32 max_iters) const {
  const graph::View view{
      .along = {buffers.edge_offsets, buffers.edge_targets, buffers.edge_kind_mask},
      .filter = buffers.edge_kind_mask.empty() ? graph::Filter::AllEdges : graph::Filter::ByMask,
      .allow_mask = allow_mask};
  const graph::Schedule schedule = graph::choose_schedule(
      kernels_->device().traits(), buffers.edge_offsets.size(), buffers.edge_targets.size());
  record_search(list, *kernels_, schedule, view,
                {.seeds = {.set = buffers.frontier_in},
                 .frontier_out = buffers.frontier_out,
                 .summary = buffers.summary,
                 .queue = list.device().allocate<u32>(queue_words(view.along))},
                max_iters);
}

}  // namespace lockstep
