#include "backends/cuda/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lockstep::cuda {
namespace {

/// More than the driver's queue holds, so that the wait for the older ones is over before it starts.
constexpr std::size_t most_new_suspects = 4096;

}  // namespace

Queue::Queue(const Stream& own, Allocator& allocator, runtime::TurnLock& turn)
    : own_(own),
      allocator_(allocator),
      turn_(turn),
      alarms_(own, 2 * sizeof(u32)),
      end_of_tail_(own),
      end_of_older_suspects_(own) {
  std::memset(alarms_.data(), 0, 2 * sizeof(u32));
}

bool Queue::is_raised(Alarm alarm) const {
  return std::atomic_ref(reinterpret_cast<u32*>(alarms_.data())[alarm]).load(std::memory_order_acquire) != 0;
}

const Stream& Queue::helper() {
  if (!helper_) helper_.emplace(own_.context());
  return *helper_;
}

const std::shared_ptr<const Lane>& Queue::lane() {
  if (!lane_) {
    const Allocator::NoReuse since_another_stream_clears_it;
    lane_ = std::make_shared<const Lane>(allocator_, helper(), address_of(own_alarm));
  }
  return lane_;
}

// The caller may destroy its stream at any time, and make another with the same handle. So only the end of a
// stream that lasts is recorded as late as possible, and no other is touched after the call that named it.
void Queue::enter(StreamHandle stream) {
  if (tail_ && (*tail_ != stream || !lasts(stream))) {
    if (lasts(*tail_)) end_of_tail_.record_on(*tail_);
    end_of_tail_.make_wait(stream);
  }
  tail_ = stream;
}

void Queue::leave() {
  is_busy_.store(true, std::memory_order_relaxed);
  if (!lasts(*tail_)) end_of_tail_.record_on(*tail_);
}

void Queue::follow(StreamHandle stream) {
  const Current current(own_.context());
  const std::lock_guard lock(turn_);
  enter(stream);
  leave();
}

void Queue::add(StreamHandle stream, std::span<const backend::Command> commands,
                const runtime::LaunchContext& context, bool may_halt) {
  const Current current(own_.context());
  const std::lock_guard lock(turn_);
  if (has_abandoned_) wait_and_settle();
  if (may_halt && suspects_.size() >= most_new_suspects) {
    end_of_older_suspects_.wait();
    if (is_raised(own_alarm)) wait_and_settle();
    older_suspects_ = std::exchange(suspects_, {});
    enter(stream);
    end_of_older_suspects_.record_on(stream);
  }
  const Lane& shared = *lane();
  enter(stream);
  try {
    for (const backend::Command& command : commands) {
      const auto* launch = std::get_if<backend::Launch>(&command);
      shared.issue(command, stream, launch != nullptr && may_halt ? new_ticket(*launch, context) : 0);
    }
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

void Queue::add_awaited(const backend::Launch& launch) {
  const Lane& shared = *lane();
  const u32 ticket = new_ticket(launch, nullptr);
  if (module_of(launch).may_fail()) suspects_.back().is_awaited = true;
  shared.issue(launch, own_.handle(), ticket);
}

u32 Queue::new_ticket(const backend::Launch& launch, const runtime::LaunchContext& context) {
  const Module& module = module_of(launch);
  // After launches that cannot fail, there is no need to look at the halt word.
  if (!module.may_fail()) return may_fail_ ? Lane::harmless : 0;
  may_fail_ = true;
  last_ticket_ = last_ticket_ % ((u32{1} << 31) - 1) + 1;
  suspects_.push_back({last_ticket_, module.program(), launch.groups, context});
  return last_ticket_;
}

bool Queue::is_captured(StreamHandle stream) const {
  if (lasts(stream)) return false;
  const Current current(own_.context());
  CaptureStatus status{};
  check(driver().capture_info(stream, &status, nullptr, nullptr, nullptr, nullptr), "use the stream");
  return status != CaptureStatus::None;
}

Capture* Queue::capture_on(StreamHandle stream) {
  if (lasts(stream)) return nullptr;
  const Current current(own_.context());
  CaptureStatus status{};
  Capture::Source source{.stream = stream, .id = 0, .graph = nullptr};
  check(driver().capture_info(stream, &status, &source.id, &source.graph, nullptr, nullptr),
        "use the stream");
  if (status == CaptureStatus::None) return nullptr;
  if (status != CaptureStatus::Active) cuda::throw_failure(Status::CaptureInvalidated, "queue a launch");

  const std::lock_guard lock(turn_);
  for (const std::unique_ptr<Capture>& known : captures_) {
    if (known->is_from(source)) return known.get();
  }
  const CapturingThread capturing(own_.context());
  drop_ended_captures();
  // A failure in a graph that runs beside other work must not stop some threads of a launch there.
  auto own_lane = std::make_shared<const Lane>(allocator_, helper(), address_of(graphs_alarm));
  captures_.push_back(
      std::make_unique<Capture>(source, Capture::Means{allocator_, helper(), own_lane, true}));
  return captures_.back().get();
}

std::unique_ptr<Graph> Queue::capture(std::size_t launches, const Graph* sibling,
                                      const std::function<bool(runtime::LaunchQueue&)>& describe) {
  const char* action = "capture a graph";
  const Driver& cuda = driver();
  Context& context = own_.context();
  const CapturingThread capturing(context);
  const Stream stream(context);
  Owned<GraphHandle> captured(context, cuda.destroy_graph);
  auto graph = std::make_unique<Graph>(context);
  graph->idle_blocks_ =
      sibling != nullptr ? sibling->idle_blocks_ : std::make_shared<std::vector<runtime::Block>>();
  std::unique_lock lock(turn_);
  drop_ended_captures();
  const std::lock_guard no_waits(context.capture_turn());
  check(cuda.begin_capture(stream.handle(), CaptureMode::Relaxed), action);
  const auto end = [&] { return cuda.end_capture(stream.handle(), captured.receiver()); };
  bool is_whole = false;
  try {
    CaptureStatus status{};
    Capture::Source source{.stream = stream.handle(), .id = 0, .graph = nullptr};
    check(cuda.capture_info(source.stream, &status, &source.id, &source.graph, nullptr, nullptr), action);
    Capture& capture = *captures_.emplace_back(std::make_unique<Capture>(
        source, Capture::Means{allocator_, helper(), lane(), launches == 1, graph->idle_blocks_}));
    lock.unlock();
    is_whole = describe(capture);
  } catch (const Error&) {
    if (end() == Status::CaptureInvalidated) return nullptr;
    throw;
  } catch (...) {
    end();
    throw;
  }
  const Status status = end();
  if (status == Status::CaptureInvalidated) return nullptr;
  check(status, action);
  if (!is_whole) return nullptr;
  check(cuda.instantiate_graph(graph->executable_.receiver(), captured.get(), 0), action);
  return graph;
}

void Queue::replay(const Graph& graph, StreamHandle stream) {
  const Current current(own_.context());
  const std::lock_guard lock(turn_);
  if (has_abandoned_) wait_and_settle();
  enter(stream);
  may_fail_ = true;
  const Status status = driver().launch_graph(graph.executable_.get(), stream);
  leave();
  check(status, "launch a graph");
}

void Queue::finish() {
  const Current current(own_.context());
  const std::lock_guard lock(turn_);
  const auto is_foreign = [&](const auto& capture) { return &capture->lane() != lane_.get(); };
  if (std::ranges::any_of(captures_, is_foreign)) own_.context().wait_for_all_streams();
  wait_and_settle();
}

void Queue::wait_and_settle() {
  enter(own_.handle());
  own_.wait();
  settle();
}

void Queue::make_way_for(std::span<const backend::Command> commands) {
  bool meets_a_graph = false;
  for (const std::unique_ptr<Capture>& capture : captures_) {
    if (&capture->lane() == lane_.get() || capture->has_ended()) continue;
    for (const backend::Command& command : commands)
      for_each_range(command,
                     [&](const backend::Range& range) { meets_a_graph |= capture->uses(range.memory); });
  }
  if (meets_a_graph) own_.context().wait_for_all_streams();
  const auto is_read = [](const backend::Command& command) {
    return std::holds_alternative<backend::Read>(command);
  };
  if (has_abandoned_ || ((may_fail_ || has_failed()) && !std::ranges::all_of(commands, is_read)))
    wait_and_settle();
  enter(own_.handle());
}

void Queue::settle() {
  tail_.reset();
  is_busy_.store(false, std::memory_order_relaxed);
  may_fail_ = false;
  const bool skips_awaited = std::exchange(has_abandoned_, false);
  auto* const alarms = reinterpret_cast<u32*>(alarms_.data());
  if (is_raised(own_alarm)) {
    alarms[own_alarm] = 0;
    if (const std::optional<Lane::Report> report = lane_->take_report())
      throw_failure(*report, skips_awaited);
  }
  suspects_.clear();
  older_suspects_.clear();
  if (is_raised(graphs_alarm)) {
    own_.context().wait_for_all_streams();
    alarms[graphs_alarm] = 0;
    for (const std::unique_ptr<Capture>& capture : captures_) {
      const std::optional<Lane::Report> report = capture->lane().take_report();
      if (!report) continue;
      // Other graphs may have failed too.
      const auto has_own_lane = [&](const auto& other) { return &other->lane() != lane_.get(); };
      if (std::ranges::count_if(captures_, has_own_lane) > 1) alarms[graphs_alarm] = 1;
      throw_failure(*report, false);
    }
  }
  drop_ended_captures();
}

void Queue::throw_failure(const Lane::Report& report, bool skips_awaited) {
  const std::array queued = {std::exchange(suspects_, {}), std::exchange(older_suspects_, {})};
  for (const std::vector<Suspect>& suspects : queued) {
    const auto found = std::ranges::find(suspects, report.ticket, &Suspect::ticket);
    if (found == suspects.end()) continue;
    if (!found->is_awaited) throw report.failure_of(*found);
    if (skips_awaited) return;
    throw Error(report.failure_of(*found));  // NOLINT(cppcoreguidelines-slicing)
  }
  for (const std::unique_ptr<Capture>& capture : captures_) {
    if (const Suspect* found = capture->find(report.ticket)) throw report.failure_of(*found);
  }
  throw InternalError("a launch that nobody queued has failed");
}

void Queue::release_ended_graphs() {
  if (const std::unique_lock lock(turn_, std::try_to_lock); lock) drop_ended_captures();
}

// A graph may have failed just before it ended, and is then still needed.
void Queue::drop_ended_captures() {
  std::erase_if(captures_, [&](const auto& capture) { return capture->has_ended() && !has_failed(); });
}

}  // namespace lockstep::cuda
