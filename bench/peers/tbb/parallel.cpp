// The standard library's parallel sort, which libstdc++ runs on TBB.
#include "../parallel.h"

#include <tbb/global_control.h>

#include <algorithm>
#include <execution>

namespace bench {

// The copy is timed too, as Lockstep's sort also leaves its input alone. It takes about 1% of the time.
extern "C" std::size_t parallel_sort(const ParallelCall& call, const Timer& timer) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, call.threads);
  timer([&] {
    std::copy_n(std::execution::par, call.values, call.count, call.results);
    std::sort(std::execution::par, call.results, call.results + call.count);
  });
  return call.count;
}

}  // namespace bench
