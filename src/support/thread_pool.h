// Parallel loops that cost next to nothing when they turn out to be tiny.
//
// The caller starts on the loop at once and never waits for a worker that has claimed nothing. Workers that
// are still spinning after an earlier loop join by themselves; sleeping ones are woken, and threads started,
// only once the loop has proved long.
#pragma once

#include <lockstep/types.h>

#include <functional>

#include "support/fork.h"

namespace lockstep {

/// How many threads this process can run at once, given its affinity and its control group's quota.
u32 available_threads();

struct LoopHints {
  u64 grain = 1;         ///< Chunks start at multiples of this. A loop of one grain involves no other thread.
  bool is_long = false;  ///< Wake the workers at once. For loops whose first grain alone may take long.
  /// The caller calls this every few milliseconds while it waits for the workers. It must not throw.
  const std::function<void()>* while_waiting = nullptr;
};

class ThreadPool {
 public:
  /// `threads` counts the caller; 0 means `available_threads()`. Starts no thread yet.
  explicit ThreadPool(u32 threads = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  u32 size() const { return size_; }

  /// Calls `body(begin, end, worker)` on chunks that cover 0 to `count`, in the default float mode, and
  /// waits. Allocates nothing once the threads exist. If a call throws, unclaimed chunks are dropped and one
  /// exception is thrown again here.
  ///
  /// `worker` is below `size()`, and 0 for the caller. No two threads of one loop have the same; but loops
  /// may run at once or nest, and each then has its own worker 0. Works in a forked child.
  template <class Body>
  void parallel_for(u64 count, const Body& body, LoopHints hints = {}) {
    const Chunk call = [](const void* context, u64 begin, u64 end, u32 worker) {
      (*static_cast<const Body*>(context))(begin, end, worker);
    };
    run(count, call, &body, hints);
  }

 private:
  using Chunk = void (*)(const void* context, u64 begin, u64 end, u32 worker);
  class Crew;

  void run(u64 count, Chunk call, const void* context, LoopHints hints);

  u32 size_;
  PerProcess<Crew> crew_;
};

}  // namespace lockstep
