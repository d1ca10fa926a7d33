// Shares the time of a run out among the figures of its statistics.
#pragma once

#include <chrono>
#include <utility>

namespace lockstep::optimizer {

class Stopwatch {
 public:
  /// The seconds since the last lap.
  double lap() {
    const auto start = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(last_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace lockstep::optimizer
