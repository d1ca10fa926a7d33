// Topological orders, and the cycles that prevent them.
#include "library/graph/order.h"

#include <fmt/core.h>

#include "library/graph/codes.h"
#include "library/graph/search.h"

namespace lockstep::graph {
namespace {

using Outcome = std::array<u32, order_word::Count>;

Outcome find_levels_in_steps(Call& call, const Buffer<u32>& levels) {
  const Buffer<u32> outcome = call.buffer(Role::Summaries, order_word::Count);
  kit::Launch(call.kernel("order.lk", "levels_in_steps"),
              {{"view", call.view()},
               {"most_rounds", call.schedule().most_rounds},
               {"levels", levels},
               {"waiting", call.buffer(Role::Work0, levels.size())},
               {"queue", call.buffer<u64>(Role::Queue, queue_words(call.view().along) / 2)},
               {"outcome", outcome}})
      .on(call.schedule().grid())
      .record(call.list());
  return call.submit_and_read<order_word::Count>(outcome);
}

Outcome find_levels_serially(Call& call, const Buffer<u32>& levels) {
  const Buffer<u32> outcome = call.buffer(Role::Summaries, order_word::Count);
  kit::Launch(call.serial_kernel("order.lk", "levels_serially"),
              {{"view", call.view()},
               {"levels", levels},
               {"waiting", call.buffer(Role::Work0, levels.size())},
               {"queue", call.buffer(Role::Work1, levels.size())},
               {"outcome", outcome}})
      .record(call.list());
  return call.submit_and_read<order_word::Count>(outcome);
}

/// The nodes' levels, on the device that runs the serial steps.
class Levels {
 public:
  Levels(Engine& engine, const Traversal& traversal) {
    std::vector<u32> fetched;
    if (!engine.schedule().is_scalar() && engine.schedule().most_rounds != 0) {
      Call call(engine, traversal.direction, traversal.within);
      fetched = call.fetch<u32>(Role::Distances, call.node_count(),
                                [&](const Buffer<u32>& to) { outcome_ = find_levels_in_steps(call, to); });
    }
    call_ = std::make_unique<Call>(engine.for_serial_steps(), traversal.direction, traversal.within);
    levels_ = call_->buffer(Role::Distances, call_->node_count());
    if (outcome_[order_word::Levels] == unreached) {
      outcome_ = find_levels_serially(*call_, levels_);
    } else if (!fetched.empty()) {
      levels_.write(fetched);
    }
  }

  bool has_cycle() const { return outcome_[order_word::Placed] != levels_.size(); }

  std::vector<u32> order() {
    return call_->fetch<u32>(Role::Labels, levels_.size(), [&](const Buffer<u32>& to) {
      kit::Launch(call_->kernels().get("order.lk", "sort_by_level"),
                  {{"levels", levels_}, {"level_count", outcome_[order_word::Levels]}, {"order", to}})
          .record(call_->list());
    });
  }

  std::vector<u32> cycle() {
    const Buffer<u32> room = call_->buffer(Role::Work0, levels_.size());
    const Buffer<u32> length = call_->buffer(Role::Summaries, 1);
    kit::Launch(call_->serial_kernel("order.lk", "trace_cycle"),
                {{"view", call_->view()}, {"levels", levels_}, {"cycle", room}, {"length", length}})
        .record(call_->list());
    return room.slice(0, call_->submit_and_read<1>(length)[0]).read();
  }

 private:
  Outcome outcome_ = {0, unreached};
  std::unique_ptr<Call> call_;
  Buffer<u32> levels_;
};

}  // namespace

Error cycle_error(std::span<const u32> cycle, Direction direction,
                  const std::function<std::string(u32)>& name_of, std::string fix) {
  constexpr std::size_t most_shown = 20;
  const std::string_view arrow = direction == Direction::Forward ? " -> " : " <- ";
  std::string shown;
  for (const u32 node : cycle.first(std::min(cycle.size(), most_shown))) (shown += name_of(node)) += arrow;
  if (cycle.size() > most_shown) shown += fmt::format("({} more){}", cycle.size() - most_shown, arrow);
  return {codes::graph_has_cycle,
          fmt::format("the graph has a cycle, and so no order: {}{}", shown, name_of(cycle.front())),
          std::move(fix)};
}

}  // namespace lockstep::graph

namespace lockstep {

std::vector<u32> Graph::topological_order(const Traversal& traversal) const {
  graph::Levels levels(*engine_, traversal);
  if (!levels.has_cycle()) return levels.order();
  throw graph::cycle_error(
      levels.cycle(), traversal.direction, [](u32 node) { return std::to_string(node); },
      "remove one of its edges, or order the graph's `condensation`.");
}

std::vector<u32> Graph::find_cycle(const Traversal& traversal) const {
  graph::Levels levels(*engine_, traversal);
  return levels.has_cycle() ? levels.cycle() : std::vector<u32>();
}

}  // namespace lockstep
