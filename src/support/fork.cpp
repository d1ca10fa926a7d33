#include "support/fork.h"

#include <pthread.h>

#include <thread>

namespace lockstep {
namespace {

std::atomic<u32> generation = 0;
std::mutex gate;  // Held across a fork, so that no new delay begins.
std::atomic<u32> delaying_threads = 0;
thread_local u32 own_delays = 0;

void before_fork() {
  gate.lock();
  while (delaying_threads > (own_delays != 0 ? 1U : 0U)) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void in_parent() { gate.unlock(); }

void in_child() {
  ++generation;
  gate.unlock();
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

u32 fork_generation() { return generation.load(std::memory_order_relaxed); }

ForkDelay::ForkDelay() {
  if (own_delays++ != 0) return;
  const std::lock_guard lock(gate);
  ++delaying_threads;
}

ForkDelay::~ForkDelay() {
  if (--own_delays == 0) --delaying_threads;
}

}  // namespace lockstep
