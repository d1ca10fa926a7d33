// Dataflow: in rounds of the whole grid while that pays, and otherwise in the order of the strong components.
#include "library/graph/components.h"
#include "library/graph/search.h"

namespace lockstep::graph {
namespace {

/// `Problem` in kernels/facts.lk.
struct ProblemRecord {
  const Buffer<u32>& entries;
  std::span<const u32> gen;
  std::span<const u32> kill;
  u32 width;
  bool intersects;
  LOCKSTEP_FIELDS(entries, gen, kill, width, intersects)
};

/// `Components` in kernels/dataflow_in_order.lk.
struct ComponentsRecord {
  const Buffer<u32>& finish_order;
  const Buffer<u32>& labels;
  LOCKSTEP_FIELDS(finish_order, labels)
};

class DataflowSolver {
 public:
  DataflowSolver(Engine& engine, const DataflowProblem& problem, DataflowSolution& solution)
      : call_(engine, problem.direction, problem.within),
        problem_(problem),
        solution_(solution),
        width_(static_cast<u32>(bitset_words(problem.facts))),
        view_(call_.view()) {
    call_.check_nodes(problem.entries);
    entries_ = call_.set_of(Role::Settled, problem.entries, call_.node_count());
    if (problem.meet == Meet::Intersection && !problem.entries.empty()) avoid_unreached();
  }

  /// False if it has given up.
  bool solve_in_rounds() {
    const Schedule& schedule = call_.schedule();
    constexpr u64 most_visits = 16;  // Of each node, on average.
    const u32 spread = schedule.is_scalar() ? 0 : std::bit_width(std::clamp(width_, 1U, subgroup_size) - 1);
    const u64 most_pieces = most_visits * queue_words(view_.along) / 2;
    std::array<u32, 1> has_finished{};
    kit::Launch(call_.kernel(KernelName::Dataflow), {{"view", view_},
                                                     {"problem", record()},
                                                     {"spread", spread},
                                                     {"most_rounds", schedule.most_rounds},
                                                     {"most_pieces", most_pieces},
                                                     {"before", into(solution_.before)},
                                                     {"after", into(solution_.after)},
                                                     {"has_finished", into(has_finished)}})
        .on(schedule.grid())
        .run();
    return has_finished[0] != 0;
  }

  void solve_in_order() {
    constexpr u32 words_per_group = 16;  // Threads must not share a cache line of a row.
    const u64 nodes = call_.node_count();
    const u32 groups =
        std::min({std::max(width_ / words_per_group, 1U), call_.kernels().device().traits().compute_units,
                  static_cast<u32>(limits::graph_size / (nodes + 1))});
    const Buffer<u32> labels = call_.buffer(Role::Labels, nodes);
    const Buffer<u32> finish_order = call_.buffer(Role::Work0, nodes);
    record_tarjan(call_, view_, labels, finish_order);
    call_.submit();
    const Buffer<u32> queue = call_.buffer(Role::Stack, groups * nodes);
    kit::Launch(call_.serial_kernel("dataflow_in_order.lk", "dataflow_in_order"),
                {{"view", view_},
                 {"problem", record()},
                 {"components", ComponentsRecord{finish_order, labels}},
                 {"before", into(solution_.before)},
                 {"after", into(solution_.after)},
                 {"queue", queue}})
        .on(Grid{groups})
        .run();
  }

 private:
  ProblemRecord record() const {
    return {entries_, problem_.gen, problem_.kill, width_, problem_.meet == Meet::Intersection};
  }

  void avoid_unreached() {
    // A search would start even at a node to avoid.
    std::vector<u32> avoid = problem_.within.avoid;
    std::ranges::sort(avoid);
    std::vector<u32> starts = problem_.entries;
    std::erase_if(starts, [&](u32 entry) { return std::ranges::binary_search(avoid, entry); });
    const SearchBuffers buffers = buffers_for(call_, starts);
    record_search(call_.list(), call_.kernels(), call_.schedule(), view_, buffers, no_hop_limit);
    view_.avoided = call_.complement(Role::Work1, buffers.frontier_out);
    call_.submit();
  }

  Call call_;
  const DataflowProblem& problem_;
  DataflowSolution& solution_;
  u32 width_;
  View view_;
  Buffer<u32> entries_;
};

}  // namespace
}  // namespace lockstep::graph

lockstep::DataflowSolution lockstep::Graph::dataflow(const DataflowProblem& problem) const {
  graph::check_bitsets("gen", problem.gen, node_count(), problem.facts);
  graph::check_bitsets("kill", problem.kill, node_count(), problem.facts);
  DataflowSolution solution{graph::large_vector<u32>(problem.gen.size()),
                            graph::large_vector<u32>(problem.gen.size())};
  const bool has_rounds = engine_->schedule().most_rounds != 0;
  if (!has_rounds || !graph::DataflowSolver(*engine_, problem, solution).solve_in_rounds())
    graph::DataflowSolver(engine_->for_serial_steps(), problem, solution).solve_in_order();

  // In a cycle that the flow cannot enter, an intersection keeps every bit, the unused ones too.
  const u64 width = bitset_words(problem.facts);
  for (u64 node = 1; node <= node_count() && problem.facts % 32 != 0; ++node) {
    solution.before[node * width - 1] &= (1U << (problem.facts % 32)) - 1;
    solution.after[node * width - 1] &= (1U << (problem.facts % 32)) - 1;
  }
  return solution;
}
