#include <fmt/core.h>
#include <lockstep/graph.h>

#include <algorithm>

#include "library/graph/codes.h"
#include "library/graph/search.h"

namespace lockstep {
namespace {

using graph::Call;
using graph::KernelName;
using graph::Role;

/// `Problem` in kernels/dataflow.lk.
struct ProblemRecord {
  const Buffer<u32>& entries;
  std::span<const u32> gen;
  std::span<const u32> kill;
  u32 width;
  bool intersects;
  LOCKSTEP_FIELDS(entries, gen, kill, width, intersects)
};

// Throws unless the words are `count` bitsets of `bits` bits each.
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
    : Graph(graph::GraphAccess::make(adjacency, std::make_shared<graph::Kernels>(device),
                                     graph::choose_schedule(device.traits(), adjacency.node_count(),
                                                            adjacency.outgoing().targets.size()))) {}

const Device& Graph::device() const { return engine_->device(); }
u32 Graph::node_count() const { return engine_->node_count(); }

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
  const Buffer<u32> distances = call.buffer(Role::Distances, node_count());
  measure_distances(call, distances, seeds, options.max_hops);
  return distances.read();
}

ReachSummary Graph::distances(const Buffer<u32>& to, Seeds seeds, const SearchOptions& options) const {
  element_count(to.size_bytes(), Type::U32, node_count());
  Call call(*engine_, options.direction, options.within);
  return measure_distances(call, to, seeds, options.max_hops);
}

std::vector<u32> Graph::shortest_path(Seeds seeds, u32 target, const SearchOptions& options) const {
  Call call(*engine_, options.direction, options.within);
  call.check_nodes({&target, 1});
  const Buffer<u32> distances = call.buffer(Role::Distances, node_count());
  measure_distances(call, distances, seeds, options.max_hops);
  const u32 hops = distances.slice(target, 1).read().front();
  if (hops == unreached) return {};
  return kit::Launch(call.kernel(KernelName::Path),
                     {{"view", call.view()}, {"distances", distances}, {"target", target}, {"hops", hops}})
      .run()
      .get<u32>("path");
}

std::vector<u32> Graph::components(const Subgraph& within) const {
  Call call(*engine_, Direction::Forward, within);
  graph::View view = call.view();
  if (engine_->is_undirected()) view.against = {};
  // The schedule's chunks are sized for a subgroup, but this kernel gives each to one invocation.
  const u32 chunk_keys =
      std::max(call.schedule().chunk_keys / (call.schedule().is_scalar() ? 1 : subgroup_size), 16U);
  return kit::Launch(call.kernel(KernelName::Components), {{"view", view}, {"chunk_keys", chunk_keys}})
      .on(call.schedule().grid())
      .run()
      .get<u32>("labels");
}

DataflowSolution Graph::dataflow(const DataflowProblem& problem) const {
  check_bitsets("gen", problem.gen, node_count(), problem.facts);
  check_bitsets("kill", problem.kill, node_count(), problem.facts);
  Call call(*engine_, problem.direction, problem.within);
  call.check_nodes(problem.entries);
  const Buffer<u32> entries = call.set_of(Role::Sets, problem.entries, node_count());
  const auto width = static_cast<u32>(bitset_words(problem.facts));
  const u32 spread =
      call.schedule().is_scalar() ? 0 : std::bit_width(std::clamp(width, 1U, subgroup_size) - 1);

  DataflowSolution solution{std::vector<u32>(problem.gen.size()), std::vector<u32>(problem.gen.size())};
  const ProblemRecord record{entries, problem.gen, problem.kill, width, problem.meet == Meet::Intersection};
  kit::Launch(call.kernel(KernelName::Dataflow), {{"view", call.view()},
                                                  {"problem", record},
                                                  {"spread", spread},
                                                  {"before", into(solution.before)},
                                                  {"after", into(solution.after)}})
      .on(call.schedule().grid())
      .run();

  // In a cycle that the flow cannot enter, an intersection keeps every bit, the unused ones too.
  for (u64 node = 1; node <= node_count() && problem.facts % 32 != 0; ++node) {
    solution.before[node * width - 1] &= (1U << (problem.facts % 32)) - 1;
    solution.after[node * width - 1] &= (1U << (problem.facts % 32)) - 1;
  }
  return solution;
}

Reach persistent_bfs(const Graph& graph, std::span<const u32> frontier_in, u32 allow_mask, u32 max_iters) {
  return only_query(persistent_bfs_batch(graph, frontier_in, 1, allow_mask, max_iters));
}

BatchReach persistent_bfs_batch(const Graph& graph, std::span<const u32> frontier_in, u32 queries,
                                u32 allow_mask, u32 max_iters) {
  check_bitsets("frontier_in", frontier_in, queries, graph.node_count());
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
