// Nothing can end one of the driver's own waits, so Lockstep asks the driver again and again.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "backends/cuda/driver.h"
#include "runtime/interruption.h"

namespace lockstep::cuda {

/// The first status of `query` that is not `NotReady`. Throws what the thread's `Interruption` throws.
///
/// It spins at first, as the driver does. Later it sleeps, for less than a hundredth of the time so far.
template <class Query>
Status poll_until_ready(const Query& query) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration spinning = std::chrono::milliseconds(20);
  constexpr Clock::duration longest_sleep = std::chrono::milliseconds(2);
  Status status = query();
  if (status != Status::NotReady) return status;
  for (const Clock::time_point start = Clock::now(); status == Status::NotReady; status = query()) {
    runtime::Interruption::poll();
    const Clock::duration waited = Clock::now() - start;
    if (waited > spinning) std::this_thread::sleep_for(std::min(waited / 256, longest_sleep));
  }
  return status;
}

}  // namespace lockstep::cuda
