#include "harness/timing.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

namespace bench {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void wait_until_idle() {
  // Longer than the kernel's tick, at which a running thread's time is counted.
  constexpr std::chrono::milliseconds nap{12};
  constexpr std::clock_t busy = CLOCKS_PER_SEC / 1000;
  constexpr int most_naps = 40;
  for (int i = 0; i < most_naps; ++i) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(nap);
    if (std::clock() - before < busy) return;
  }
}

double median_seconds(const std::function<void()>& work, double measured_seconds) {
  constexpr double warm_up_seconds = 0.03;
  constexpr std::size_t fewest_runs = 3;
  wait_until_idle();
  for (double spent = 0; spent < warm_up_seconds;) spent += seconds_of(work);
  std::vector<double> runs;
  for (double spent = 0; spent < measured_seconds || runs.size() < fewest_runs; spent += runs.back()) {
    runs.push_back(seconds_of(work));
  }
  return median(std::move(runs));
}

Timer timer_into(double& seconds) {
  return [&seconds](const std::function<void()>& work) { seconds = median_seconds(work); };
}

}  // namespace bench
