#include "backends/cuda/context.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/cuda/polling.h"

namespace lockstep::cuda {
Context::Context(int device) { check(driver().retain_context(&handle_, device), "create a context"); }

Context& Context::of(int device) {
  driver();  // In a forked child this throws, before a lock that the parent may have held.
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, Context*>;
  const std::lock_guard lock(mutex);
  Context*& context = contexts[device];
  if (context == nullptr) context = new Context(device);
  return *context;
}

void Context::abandon(StreamHandle stream) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(abandoned_, stream) == 0) abandoned_.push_back(stream);
  may_have_abandoned_work_ = true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): `driver` throws only after a fork.
bool Context::has_abandoned_work() noexcept {
  if (!may_have_abandoned_work_ || is_forked()) return false;
  const OutsideCapture outside(*this);
  std::unique_lock lock(mutex_);
  std::erase_if(abandoned_,
                [](StreamHandle stream) { return driver().query_stream(stream) != Status::NotReady; });
  if (!abandoned_.empty()) return true;
  may_have_abandoned_work_ = false;
  const std::vector<std::function<void()>> due = std::exchange(postponed_, {});
  lock.unlock();
  for (const std::function<void()>& calls : due) calls();
  return false;
}

void Context::finish_abandoned_work() {
  poll_until_ready([this] { return has_abandoned_work() ? Status::NotReady : Status::Success; });
}

void Context::wait_for_all_streams() {
  const char* action = "finish the work of other libraries";
  const Driver& cuda = driver();
  const Current current(*this);
  finish_abandoned_work();
  std::unique_lock between_captures(capture_turn_);
  if (cuda.record_context == nullptr) return check(cuda.wait_for_context(), action);
  Owned<EventHandle> done(*this, cuda.destroy_event);
  check(cuda.create_event(done.receiver(), event_without_timing), action);
  check(cuda.record_context(handle_, done.get()), action);
  between_captures.unlock();
  check(poll_until_ready([&] { return cuda.query_event(done.get()); }), action);
}

// NOLINTNEXTLINE(bugprone-exception-escape): `driver` throws only after a fork.
void Context::release(std::function<void()> calls) noexcept {
  if (is_forked() || is_process_ending_) return;
  if (has_abandoned_work()) {
    const std::lock_guard lock(mutex_);
    if (!abandoned_.empty()) return postponed_.push_back(std::move(calls));
  }
  const OutsideCapture outside(*this);
  calls();
}

// A failure here shows again in the first call that needs the context, so destructors can use this class.
Current::Current(const Context& context) : driver_(driver()) {
  ContextHandle previous = nullptr;
  driver_.current_context(&previous);
  if (previous == context.handle()) return;
  driver_.set_context(context.handle());
  displaced_ = previous;
}

Current::~Current() {
  if (displaced_) driver_.set_context(*displaced_);
}

}  // namespace lockstep::cuda
