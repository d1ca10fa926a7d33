// Searches by the edges' weights.
#include <fmt/core.h>

#include <cmath>

#include "library/graph/codes.h"
#include "library/graph/search.h"

namespace lockstep::graph {
namespace {

// The records of kernels/piles.lk, stepping.lk and cheapest_path.lk, which describe their fields.

struct Routes {
  Buffer<u64> costs, piles;
  LOCKSTEP_FIELDS(costs, piles)
};

struct Plan {
  f64 first_width;
  u32 target, most_rounds;
  u64 most_work;
  u32 round_edges, alone_entries;
  LOCKSTEP_FIELDS(first_width, target, most_rounds, most_work, round_edges, alone_entries)
};

struct Trail {
  Buffer<u32> hops, parents, queue;
  LOCKSTEP_FIELDS(hops, parents, queue)
};

Error weight_error(const ResidentRows& rows, Direction direction, u32 edge) {
  const std::vector<u32> offsets = rows.offsets.read();
  auto source = static_cast<u32>(std::ranges::upper_bound(offsets, edge) - offsets.begin() - 1);
  u32 target = rows.targets.slice(edge, 1).read().front();
  if (direction == Direction::Backward) std::swap(source, target);
  const f64 weight = rows.weights.slice(edge, 1).read().front();
  return {codes::bad_weight,
          fmt::format("the edge from {} to {} has {}", source, target,
                      std::isnan(weight) ? "no weight" : fmt::format("the weight {}", weight)),
          "give every edge a weight of 0 or more."};
}

KnownWeights survey_weights(Call& call, Direction direction) {
  const ResidentRows& rows = call.view().along;
  if (rows.weights.size() != rows.targets.size()) {
    throw Error(codes::bad_weight, "the search is weighted, but the graph's edges have no weights",
                "give each edge a weight when the graph is made.");
  }
  const Buffer<u32> words = call.buffer(Role::Summaries, survey_word::Count);
  kit::Launch(call.kernels().get("costs.lk", "survey_weights", {call.schedule().group}),
              {{"weights", rows.weights}, {"survey", words}})
      .on(call.schedule().stepping_grid())
      .record(call.list());
  const auto survey = call.submit_and_read<survey_word::Count>(words);
  if (survey[survey_word::BadEdge] != 0) throw weight_error(rows, direction, ~survey[survey_word::BadEdge]);

  KnownWeights known;
  constexpr u32 logarithm_shift = 49;
  if (const u32 sampled = survey[survey_word::Sampled]; sampled != 0)
    known.typical = std::bit_cast<f64>(u64{survey[survey_word::Logarithms] / sampled + 1} << logarithm_shift);
  // Not every GPU has 16-bit elements.
  if (const u32 bytes = survey[survey_word::WeightBytes];
      bytes < sizeof(f64) && rows.weights.size() >= call.schedule().least_narrowed)
    known.type = bytes == sizeof(u16) && call.schedule().is_scalar() ? Type::U16 : Type::F32;
  return known;
}

// The weights of the call's edges, checked, and in as few bytes as hold them exactly. A search of a large
// graph mostly waits for them.
AnyBuffer weights_to_read(Call& call, Direction direction) {
  std::optional<KnownWeights>& known = call.known_weights();
  if (!known) known = survey_weights(call, direction);
  const Buffer<f64>& weights = call.view().along.weights;
  if (known->type == Type::F64) return weights;
  AnyBuffer& narrowed = known->narrowed.at(call.is_undirected() ? 0 : static_cast<std::size_t>(direction));
  if (narrowed.empty()) {
    const AnyBuffer made = call.kernels().device().allocate(known->type, weights.size());
    call.list().launch(call.kernels().get("costs.lk", "narrow_weights", {known->type}), weights, made);
    call.submit();
    narrowed = made;
  }
  return narrowed;
}

/// One search from some seeds. With a target, only the costs up to the target's are right.
struct Search {
  Graph::Seeds seeds;
  const Traversal& traversal;
  u32 target = unreached;

  // False if it has given up.
  bool run_in_steps(Call& call, const Buffer<f64>& costs) const {
    call.check_nodes(seeds);
    const AnyBuffer weights = weights_to_read(call, traversal.direction);
    const Schedule& schedule = call.schedule();
    const u64 nodes = call.node_count();
    const u64 size = nodes + call.edge_count() + seeds.size() + 1;
    // The more edges a node has, the sooner a detour through near nodes is cheaper.
    const f64 degree = static_cast<f64>(size) / static_cast<f64>(nodes + 1);
    const Plan plan{.first_width = call.known_weights()->typical * std::min(1.0, 16 / (degree * degree)),
                    .target = target,
                    .most_rounds = schedule.most_stepping_rounds,
                    .most_work = schedule.most_passes * size,
                    .round_edges = schedule.round_edges,
                    .alone_entries = schedule.alone_entries};
    // The more threads race to lower a node's cost, the more entries it gets between two purges.
    const u64 room = seeds.size() + (schedule.is_scalar() ? 4 * nodes + (1 << 20) : 8 * nodes);
    const u64 pile = std::min({size, room, limits::graph_nodes});
    const Routes routes{costs.reinterpret<u64>(), call.buffer<u64>(Role::Rows, 2 * pile)};
    const u64 pieces = schedule.is_scalar() ? 0 : queue_words(call.view().along);
    const Buffer<u32> has_finished = call.buffer(Role::Summaries, 1);
    kit::Launch(call.kernels().get("stepping.lk", "cheapest_paths",
                                   {schedule.group, call.view().filter, weights.type()}),
                {{"view", call.view()},
                 {"weights", weights},
                 {"routes", routes},
                 {"seeds", call.upload(Role::Seeds, seeds)},
                 {"plan", plan},
                 {"queue", call.buffer<u64>(Role::Queue, pieces)},
                 {"has_finished", has_finished}})
        .on(schedule.stepping_grid())
        .record(call.list());
    return call.submit_and_read<1>(has_finished)[0] != 0;
  }

  void run_dijkstra(Call& call, const Buffer<f64>& costs) const {
    kit::Launch(call.serial_kernel("dijkstra.lk", "dijkstra"), {{"view", call.view()},
                                                                {"weights", call.view().along.weights},
                                                                {"seeds", call.upload(Role::Seeds, seeds)},
                                                                {"costs", costs.reinterpret<u64>()}})
        .record(call.list());
    call.submit();
  }

  // False if a GPU has given up, and the search is left to the host.
  bool run(Call& call, const Buffer<f64>& costs) const {
    if (run_in_steps(call, costs)) return true;
    if (call.kernels().runs_serial_steps()) run_dijkstra(call, costs);
    return call.kernels().runs_serial_steps();
  }

  std::optional<std::vector<f64>> try_on(Engine& engine) const {
    Call call(engine, traversal.direction, traversal.within);
    bool has_finished = false;
    std::vector<f64> costs = call.fetch<f64>(Role::Distances, call.node_count(),
                                             [&](const Buffer<f64>& to) { has_finished = run(call, to); });
    return has_finished ? std::optional(std::move(costs)) : std::nullopt;
  }

  std::vector<f64> costs_on(Engine& engine) const {
    std::optional<std::vector<f64>> costs = try_on(engine);
    return costs ? *std::move(costs) : costs_on(engine.for_serial_steps());
  }
};

}  // namespace
}  // namespace lockstep::graph

namespace lockstep {

std::vector<f64> Graph::weighted_distances(Seeds seeds, const Traversal& traversal) const {
  return graph::Search{seeds, traversal}.costs_on(*engine_);
}

void Graph::weighted_distances(const Buffer<f64>& to, Seeds seeds, const Traversal& traversal) const {
  kit::require_length({"the distances", to}, node_count());
  const graph::Search search{seeds, traversal};
  if (graph::Call call(*engine_, traversal.direction, traversal.within); search.run(call, to)) return;
  to.write(search.costs_on(engine_->for_serial_steps()));
}

std::vector<u32> Graph::cheapest_path(Seeds seeds, u32 target, const Traversal& traversal) const {
  return std::move(cheapest_paths(seeds, {&target, 1}, traversal).front());
}

std::vector<std::vector<u32>> Graph::cheapest_paths(Seeds seeds, std::span<const u32> targets,
                                                    const Traversal& traversal) const {
  using graph::Role;
  graph::Call(*engine_, traversal.direction, {}).check_nodes(targets);
  const std::vector<f64> costs =
      graph::Search{seeds, traversal, targets.size() == 1 ? targets.front() : unreached}.costs_on(*engine_);
  if (targets.empty()) return {};

  graph::Call call(engine_->for_serial_steps(), traversal.direction, traversal.within);
  const Buffer<u64> bits = kit::share(call.kernels().device(), costs).reinterpret<u64>();
  const Buffer<u32> starts = call.set_of(Role::Sets, seeds, node_count());
  const graph::Trail trail{call.buffer(Role::Work0, node_count()), call.buffer(Role::Work1, node_count()),
                           call.buffer(Role::Work2, node_count())};
  const Buffer<u32> length = call.buffer(Role::Summaries, 1);
  call.list().fill(trail.hops, 0).fill(trail.parents, 0);
  std::vector<std::vector<u32>> paths;
  for (const u32 target : targets) {
    kit::Launch(call.serial_kernel("cheapest_path.lk", "trace_cheapest_path"),
                {{"view", call.view()},
                 {"weights", call.view().against.weights},
                 {"costs", bits},
                 {"seeds", starts},
                 {"target", target},
                 {"trail", trail},
                 {"length", length}})
        .record(call.list());
    paths.push_back(trail.queue.slice(0, call.submit_and_read<1>(length)[0]).read());
  }
  return paths;
}

}  // namespace lockstep
