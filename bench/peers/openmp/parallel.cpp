// Sums, prefix sums and compaction as vectorized OpenMP loops, with one part of the input for each thread.
#include "../parallel.h"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace bench {
namespace {

using std::size_t;
using std::uint32_t;

template <class T>
size_t sum(const ParallelCall& call, const Timer& timer) {
  const T* values = reinterpret_cast<const T*>(call.values);
  timer([&] {
    T total = 0;
#pragma omp parallel for simd reduction(+ : total) num_threads(call.threads) schedule(static)
    for (size_t i = 0; i < call.count; ++i) total += values[i];
    std::memcpy(call.results, &total, sizeof total);
  });
  return 1;
}

template <class Value>
uint32_t add_up(size_t begin, size_t end, const Value& value) {
  uint32_t total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = begin; i < end; ++i) total += value(i);
  return total;
}

void scan(const uint32_t* values, uint32_t* sums, size_t count, uint32_t running) {
#pragma omp simd reduction(inscan, + : running)
  for (size_t i = 0; i < count; ++i) {
    running += values[i];
#pragma omp scan inclusive(running)
    sums[i] = running;
  }
}

}  // namespace

extern "C" size_t parallel_sum(const ParallelCall& call, const Timer& timer) {
  return sum<uint32_t>(call, timer);
}

extern "C" size_t parallel_float_sum(const ParallelCall& call, const Timer& timer) {
  return sum<float>(call, timer);
}

// In rounds, so that a thread's second reading of its part comes from its cache.
extern "C" size_t parallel_prefix_sum(const ParallelCall& call, const Timer& timer) {
  constexpr size_t part = 32768;
  std::vector<uint32_t> totals(size_t{2} * call.threads);  // Rounds use the halves in turn.
  timer([&] {
#pragma omp parallel num_threads(call.threads)
    {
      const size_t threads = omp_get_num_threads();
      const size_t thread = omp_get_thread_num();
      uint32_t carry = 0;
      for (size_t round = 0; round * threads * part < call.count; ++round) {
        const size_t begin = std::min((round * threads + thread) * part, call.count);
        const size_t end = std::min(begin + part, call.count);
        uint32_t* own = &totals[round % 2 * threads];
        own[thread] = add_up(begin, end, [&](size_t i) { return call.values[i]; });
#pragma omp barrier
        scan(call.values + begin, call.results + begin, end - begin,
             std::accumulate(own, own + thread, carry));
        carry = std::accumulate(own, own + threads, carry);
      }
    }
  });
  return call.count;
}

extern "C" size_t parallel_compact(const ParallelCall& call, const Timer& timer) {
  std::vector<size_t> kept(call.threads);
  timer([&] {
#pragma omp parallel num_threads(call.threads)
    {
      const size_t threads = omp_get_num_threads();
      const size_t thread = omp_get_thread_num();
      const ParallelCall own = call;
      size_t at = own.count * thread / threads;
      kept[thread] =
          add_up(at, own.count * (thread + 1) / threads, [&](size_t i) { return own.flags[i] != 0 ? 1 : 0; });
#pragma omp barrier
      size_t next = std::accumulate(kept.data(), kept.data() + thread, size_t{0});
      for (const size_t stop = next + kept[thread]; next < stop; ++at) {
        own.results[next] = own.values[at];
        next += own.flags[at] != 0 ? 1 : 0;
      }
    }
  });
  return std::accumulate(kept.begin(), kept.end(), size_t{0});
}

}  // namespace bench
