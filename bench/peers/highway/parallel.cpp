// Highway's vectorised quicksort. It has one thread, so with more they first deal the keys into buckets.
#include "../parallel.h"

#include <hwy/contrib/sort/vqsort.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr std::size_t least_shared = 1 << 17;

// The keys are random, so their highest byte gives buckets of one length.
void sort_together(const ParallelCall& call, const std::vector<hwy::Sorter>& sorters) {
  using Counts = std::array<std::size_t, 256>;
  std::vector<Counts> counts(call.threads);
  std::array<std::size_t, 257> starts{};
#pragma omp parallel num_threads(call.threads)
  {
    Counts& own = counts[omp_get_thread_num()];
#pragma omp for schedule(static)
    for (std::size_t i = 0; i < call.count; ++i) ++own[call.values[i] >> 24];
#pragma omp single
    for (std::size_t bucket = 0; bucket < own.size(); ++bucket) {
      starts[bucket + 1] = starts[bucket];
      for (Counts& share : counts) starts[bucket + 1] += std::exchange(share[bucket], starts[bucket + 1]);
    }
#pragma omp for schedule(static)
    for (std::size_t i = 0; i < call.count; ++i) call.results[own[call.values[i] >> 24]++] = call.values[i];
#pragma omp for schedule(dynamic)
    for (std::size_t bucket = 0; bucket < own.size(); ++bucket) {
      sorters[omp_get_thread_num()](call.results + starts[bucket], starts[bucket + 1] - starts[bucket],
                                    hwy::SortAscending());
    }
  }
}

}  // namespace

// The copy is timed too, as Lockstep's sort also leaves its input alone.
extern "C" std::size_t parallel_sort(const ParallelCall& call, const Timer& timer) {
  const std::vector<hwy::Sorter> sorters(call.threads);
  timer([&] {
    if (call.threads > 1 && call.count >= least_shared) {
      sort_together(call, sorters);
      return;
    }
    std::copy_n(call.values, call.count, call.results);
    sorters[0](call.results, call.count, hwy::SortAscending());
  });
  return call.count;
}

}  // namespace bench
