#include "runtime/write_turn.h"

#include <condition_variable>

#include "runtime/codes.h"
#include "runtime/host_backend.h"
#include "runtime/interruption.h"
#include "support/fork.h"

namespace lockstep::runtime {

/// The launches that have their turn, as a list through `next_`.
struct WriteTurn::Running {
  static PerProcess<Running>& all() {
    static auto* const kept = new PerProcess<Running>;  // Threads may still launch while the process exits.
    return *kept;
  }

  std::mutex mutex;
  std::condition_variable one_has_ended;
  WriteTurn* first = nullptr;
};

WriteTurn::WriteTurn(const Program& program, const backend::Launch& launch)
    : running_(Running::all().get()), parameters_(program.parameters()), bindings_(launch.bindings) {
  std::unique_lock lock(running_.mutex);
  if (!is_free()) wait_interruptibly(running_.one_has_ended, lock, [&] { return is_free(); });
  next_ = std::exchange(running_.first, this);
}

WriteTurn::~WriteTurn() {
  if (Running::all().find() != &running_) return;  // A signal handler has forked, and this is the child.
  {
    const std::lock_guard lock(running_.mutex);
    WriteTurn** link = &running_.first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }
  running_.one_has_ended.notify_all();
}

bool WriteTurn::writes(std::size_t parameter) const {
  const Symbol& symbol = parameters_[parameter];
  return symbol.is_buffer() && !symbol.is_read_only() && bindings_[parameter].range.bytes != 0;
}

bool WriteTurn::overlaps(const WriteTurn& other) const {
  const auto starts_before_end = [](const backend::Range& a, const backend::Range& b) {
    return std::less<>()(HostBackend::pointer_to(a), HostBackend::pointer_to(b) + b.bytes);
  };
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (!writes(i)) continue;
    for (std::size_t j = 0; j < other.bindings_.size(); ++j) {
      const backend::Range& ours = bindings_[i].range;
      const backend::Range& theirs = other.bindings_[j].range;
      if (other.writes(j) && starts_before_end(ours, theirs) && starts_before_end(theirs, ours)) return true;
    }
  }
  return false;
}

bool WriteTurn::is_free() const {
  for (const WriteTurn* other = running_.first; other != nullptr; other = other->next_) {
    if (!overlaps(*other)) continue;
    if (other->thread_ != thread_) return false;
    throw Error(codes::bound_twice, "this launch writes memory of the launch that it interrupts",
                "give a launch in a signal handler or a stop condition results of its own.");
  }
  return true;
}

}  // namespace lockstep::runtime
