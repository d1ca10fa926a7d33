// Wall time, for the figures in statistics and reports.
#pragma once

#include <chrono>
#include <utility>

namespace lockstep {

class Stopwatch {
 public:
  /// Since it was made, or since the last lap.
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// Gives the seconds, and starts again.
  double lap() { return std::exchange(*this, Stopwatch()).seconds(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace lockstep
