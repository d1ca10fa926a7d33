// Work that nobody waits for, on streams of the caller's choice.
//
// All of a device's work has one order, whatever its streams: when the stream changes, the new one waits for
// the old. So memory that earlier work still uses may be given to later work at once, as on a single stream.
// Only another library's graphs run outside that order.
#pragma once

#include "backends/cuda/capture.h"
#include "runtime/turn_lock.h"

namespace lockstep::cuda {

/// A graph that Lockstep has captured itself.
class Graph {
 public:
  explicit Graph(Context& context) : executable_(context, driver().destroy_executable_graph) {}

 private:
  friend class Queue;

  Owned<ExecutableGraphHandle> executable_;
  std::shared_ptr<std::vector<runtime::Block>> idle_blocks_;
};

/// Any thread may use it. What throws a failure throws it once, as a `runtime::LaunchFailure`.
class Queue {
 public:
  /// `turn` is held by whoever puts work on `own`.
  Queue(const Stream& own, Allocator& allocator, runtime::TurnLock& turn);

  StreamHandle own_stream() const { return own_.handle(); }

  static bool may_capture(StreamHandle stream) { return !is_default_stream(stream); }
  bool is_captured(StreamHandle stream) const;
  /// Null unless a graph is being captured on the stream. To add to one, a thread needs a `CapturingThread`.
  Capture* capture_on(StreamHandle stream);
  /// As `runtime::LaunchQueue::add`, or without `may_halt` as `add_cleanup`.
  void add(StreamHandle stream, std::span<const backend::Command> commands,
           const runtime::LaunchContext& context, bool may_halt);
  /// Puts all that is on the stream before the device's later work, and all its earlier work before the rest.
  void follow(StreamHandle stream);

  /// Null if `describe` gives false, or if another library ends the capture by waiting for the whole GPU.
  /// `launches` is the number that `describe` will add, and it must not wait for the device. The graph shares
  /// the memory of `sibling`, if that is not null.
  std::unique_ptr<Graph> capture(std::size_t launches, const Graph* sibling,
                                 const std::function<bool(runtime::LaunchQueue&)>& describe);
  void replay(const Graph& graph, StreamHandle stream);

  /// Whether a launch is known to have failed. It asks nothing of the driver.
  bool has_own_failure() const { return is_raised(own_alarm); }
  /// The same, or that one in another library's graph is.
  bool has_failed() const { return has_own_failure() || is_raised(graphs_alarm); }
  /// Whether anything has been queued that nobody has waited for.
  bool is_busy() const { return is_busy_; }
  /// Waits for all that was queued, and for other libraries' graphs that hold launches. Throws a failure.
  void finish();
  void release_ended_graphs();

  // For work on the device's own stream. These need the turn, and the context current.

  /// Before these commands are issued. Unless they only read, it first waits for launches that may fail.
  void make_way_for(std::span<const backend::Command> commands);
  /// Whether `make_way_for` would return at once.
  bool is_way_clear() const { return !may_fail_ && captures_.empty(); }
  /// Whether a launch has been added since the last wait that may fail.
  bool may_fail() const { return may_fail_; }
  /// Adds a launch of the caller that holds the turn. Its failure is thrown as a plain `Error`.
  void add_awaited(const backend::Launch& launch);
  /// That caller has given up, so nobody is to hear of those failures.
  void abandon_awaited() noexcept { has_abandoned_ = may_fail_; }
  /// After a wait for that stream. Throws a failure.
  void settle();

 private:
  enum Alarm : u8 { own_alarm, graphs_alarm };

  bool is_raised(Alarm alarm) const;
  Address address_of(Alarm alarm) const { return alarms_.device_address() + alarm * sizeof(u32); }
  const Stream& helper();
  const std::shared_ptr<const Lane>& lane();

  bool lasts(StreamHandle stream) const { return stream == own_.handle() || is_default_stream(stream); }
  void enter(StreamHandle stream);
  void leave();
  void wait_and_settle();
  u32 new_ticket(const backend::Launch& launch, const runtime::LaunchContext& context);
  void throw_failure(const Lane::Report& report, bool skips_awaited);
  void drop_ended_captures();

  const Stream& own_;
  Allocator& allocator_;
  runtime::TurnLock& turn_;
  PinnedMemory alarms_;
  std::optional<Stream> helper_;
  std::shared_ptr<const Lane> lane_;

  std::optional<StreamHandle> tail_;  ///< Has the latest work. Nothing if all is known to have finished.
  Event end_of_tail_;
  std::atomic<bool> is_busy_ = false;
  bool may_fail_ = false;
  bool has_abandoned_ = false;

  u32 last_ticket_ = 0;
  std::vector<Suspect> suspects_;
  std::vector<Suspect> older_suspects_;
  Event end_of_older_suspects_;
  std::vector<std::unique_ptr<Capture>> captures_;
};

/// While it lives, this thread's calls of the driver leave a capture intact, and the memory that it allocates
/// has no earlier user, for whom a graph would not wait.
class CapturingThread {
 public:
  explicit CapturingThread(const Context& context) : outside_(context) {}

 private:
  OutsideCapture outside_;
  Allocator::NoReuse no_reuse_;
};

}  // namespace lockstep::cuda
