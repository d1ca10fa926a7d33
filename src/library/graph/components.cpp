// Weak and strong components. Tarjan's search for the latter is serial, so on a large graph parallel steps
// first take away most of its work:
//   trim      settles the nodes that lie on no cycle for want of an edge in or out;
//   pivot     settles the largest component of a small world, as what one node both reaches and is reached
//   by; contract  joins nodes with edges both ways, and makes a graph of what is left.
// Each costs a bounded number of passes over the graph, so the whole is linear whatever its shape.
#include "library/graph/components.h"

#include "library/graph/search.h"

namespace lockstep::graph {
namespace {

/// `Classes` in kernels/contraction.lk.
struct Classes {
  Buffer<u32> leaders, numbers, firsts;
  LOCKSTEP_FIELDS(leaders, numbers, firsts)
};

using Census = std::array<u32, census_word::Count>;

kit::Launch tarjan(Kernels& kernels, const View& view, const Buffer<u32>& labels,
                   const Buffer<u32>& finish_order, const Buffer<u64>& frames, const Buffer<u32>& pending) {
  return kit::Launch(kernels.get("tarjan.lk", "tarjan", {view.filter}), {{"view", view},
                                                                         {"labels", labels},
                                                                         {"finish_order", finish_order},
                                                                         {"frames", frames},
                                                                         {"pending", pending}});
}

class ParallelSteps {
 public:
  explicit ParallelSteps(Call& call)
      : call_(call),
        nodes_(call.node_count()),
        settled_(call.buffer(Role::Settled, bitset_words(nodes_))),
        census_(call.buffer(Role::Summaries, summary_words).slice(0, census_word::Count)) {}

  void label(const Buffer<u32>& labels) {
    const Buffer<u32>& avoided = call_.view().avoided;
    avoided.empty() ? call_.list().fill(settled_, 0) : call_.list().copy(settled_, avoided);
    Census open = trim(true);
    if (open[census_word::OpenNodes] != 0 && settle_pivot(open)) open = trim(false);
    const Schedule& schedule = call_.schedule();
    if (open[census_word::MutualNodes] >= schedule.least_contracted || !call_.kernels().runs_serial_steps()) {
      const Buffer<u32> merged = open[census_word::OpenNodes] == 0 ? Buffer<u32>() : solve_quotient();
      run(call_.kernels().get("contraction.lk", "label_nodes", {schedule.group}),
          {{"classes", classes_}, {"merged", merged}, {"labels", labels}});
    } else {
      View rest = call_.view();
      rest.avoided = settled_;
      record_tarjan(call_, rest, labels);
    }
    if (!largest_.empty()) {
      run(call_.kernels().get("trim.lk", "label_component", {schedule.group}),
          {{"component", largest_}, {"least", least_of_largest_}, {"labels", labels}});
    }
    call_.submit();
  }

 private:
  void run(const Kernel& kernel, std::initializer_list<kit::Named> arguments) {
    kit::Launch(kernel, arguments).on(call_.schedule().grid()).record(call_.list());
  }

  Census trim(bool starts) {
    run(call_.kernel("trim.lk", "trim"), {{"view", call_.view()},
                                          {"patience", call_.schedule().trim_patience},
                                          {"starts", starts},
                                          {"settled", settled_},
                                          {"census", census_}});
    return call_.submit_and_read<census_word::Count>(census_);
  }

  ReachSummary search(const View& view, const SearchBuffers& buffers, u32 max_hops) {
    record_search(call_.list(), call_.kernels(), call_.schedule(), view, buffers, max_hops);
    return summary_of(call_.submit_and_read<summary_words>(buffers.summary));
  }

  // A search of a graph of large diameter is hardly quicker than Tarjan's. So this goes on only if the first
  // hops reach a fair part of what is open.
  bool settle_pivot(const Census& open) {
    constexpr u32 trial_hops = 24;
    View view = call_.view();
    view.avoided = settled_;
    const SearchBuffers buffers = buffers_for(call_, {&open[census_word::Pivot], 1});
    const ReachSummary trial = search(view, buffers, trial_hops);
    if (trial.reached < open[census_word::OpenNodes] / 4) return false;
    if (!trial.converged) search(view, buffers, no_hop_limit);

    std::swap(view.along, view.against);
    view.avoided = call_.complement(Role::Work0, buffers.frontier_out);
    record_search(call_.list(), call_.kernels(), call_.schedule(), view, buffers, no_hop_limit);
    largest_ = buffers.frontier_out;
    least_of_largest_ = call_.buffer(Role::Seeds, 1);
    run(call_.kernels().get("trim.lk", "settle_component", {call_.schedule().group}),
        {{"component", largest_}, {"settled", settled_}, {"least", least_of_largest_}});
    return true;
  }

  // Gives the components of the quotient.
  Buffer<u32> solve_quotient() {
    classes_ = {call_.buffer(Role::Work0, nodes_), call_.buffer(Role::Work1, nodes_),
                call_.buffer(Role::Work2, nodes_)};
    const Buffer<u32> degrees = call_.buffer(Role::Distances, nodes_ + 1);
    const u32 chunk_keys = call_.schedule().keys_per_invocation();
    run(call_.kernel("contraction.lk", "find_classes"), {{"view", call_.view()},
                                                         {"settled", settled_},
                                                         {"chunk_keys", chunk_keys},
                                                         {"classes", classes_},
                                                         {"degrees", degrees},
                                                         {"census", census_}});
    const Census size = call_.submit_and_read<census_word::Count>(census_);
    const u64 count = size[census_word::OpenNodes];
    if (count == 0) return {};

    const View quotient{.along = {call_.buffer(Role::Queue, count + 1),
                                  call_.buffer(Role::Rows, size[census_word::OpenEdges])}};
    Kernels::Blocks blocks(call_.kernels());
    call_.list().fill(degrees.slice(count, 1), 0);
    blocks->prefix_sum(call_.list(), degrees.slice(0, count + 1), quotient.along.offsets);
    run(call_.kernel("contraction.lk", "list_crossings"), {{"view", call_.view()},
                                                           {"chunk_keys", chunk_keys},
                                                           {"classes", classes_},
                                                           {"offsets", quotient.along.offsets},
                                                           {"targets", quotient.along.targets}});
    call_.submit();

    Buffer<u32> merged = degrees.slice(0, count);
    call_.kernels().runs_serial_steps() ? record_tarjan(call_, quotient, merged)
                                        : solve_on_host(quotient, merged);
    return merged;
  }

  void solve_on_host(const View& quotient, const Buffer<u32>& merged) {
    const std::shared_ptr<Kernels> host = call_.kernels().on_host();
    const Device& cpu = host->device();
    const std::vector<u32> offsets = quotient.along.offsets.read();
    const std::vector<u32> targets = quotient.along.targets.read();
    const View copy{.along = {kit::share(cpu, offsets), kit::share(cpu, targets)}};
    const Buffer<u32> labels = cpu.allocate<u32>(merged.size());
    tarjan(*host, copy, labels, {}, cpu.allocate<u64>(2 * merged.size()), cpu.allocate<u32>(merged.size()))
        .run();
    merged.write(labels.read());
  }

  Call& call_;
  u64 nodes_;
  Buffer<u32> settled_;
  Buffer<u32> census_;
  Buffer<u32> largest_;  // The pivot's component, if that was settled.
  Buffer<u32> least_of_largest_;
  Classes classes_;
};

void label_weak_components(Call& call, const Buffer<u32>& labels) {
  View view = call.view();
  if (call.is_undirected()) view.against = {};
  kit::Launch(call.kernel(KernelName::Components),
              {{"view", view}, {"chunk_keys", call.schedule().keys_per_invocation()}, {"labels", labels}})
      .on(call.schedule().grid())
      .record(call.list());
  call.submit();
}

void label_strong_components(Call& call, const Buffer<u32>& labels) {
  if (call.is_undirected()) return label_weak_components(call, labels);
  if (call.node_count() + call.edge_count() >= call.schedule().least_trimmed)
    return ParallelSteps(call).label(labels);
  record_tarjan(call, call.view(), labels);
  call.submit();
}

}  // namespace

void record_tarjan(Call& call, const View& view, const Buffer<u32>& labels, const Buffer<u32>& finish_order) {
  tarjan(call.kernels(), view, labels, finish_order, call.buffer<u64>(Role::Stack, 2 * labels.size()),
         call.buffer(Role::Work3, labels.size()))
      .record(call.list());
}

}  // namespace lockstep::graph

namespace lockstep {

std::vector<u32> Graph::components(const Subgraph& within) const {
  graph::Call call(*engine_, Direction::Forward, within);
  return call.fetch<u32>(graph::Role::Labels, node_count(),
                         [&](const Buffer<u32>& to) { graph::label_weak_components(call, to); });
}

std::vector<u32> Graph::strong_components(const Subgraph& within) const {
  graph::Call call(*engine_, Direction::Forward, within);
  return call.fetch<u32>(graph::Role::Labels, node_count(),
                         [&](const Buffer<u32>& to) { graph::label_strong_components(call, to); });
}

void Graph::strong_components(const Buffer<u32>& to, const Subgraph& within) const {
  kit::require_length({"the labels", to}, node_count());
  graph::Call call(*engine_, Direction::Forward, within);
  graph::label_strong_components(call, to);
}

}  // namespace lockstep
