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

// With several vectors of sums: GCC's `simd reduction` keeps one, and keeps it in memory.
template <class T>
T sum_of(const T* values, size_t count) {
  constexpr size_t lanes = 64;
  T sums[lanes] = {};
  size_t at = 0;
  for (; at + lanes <= count; at += lanes) {
    for (size_t i = 0; i < lanes; ++i) sums[i] += values[at + i];
  }
  return std::accumulate(values + at, values + count, std::accumulate(sums, sums + lanes, T{0}));
}

template <class T>
size_t sum(const ParallelCall& call, const Timer& timer) {
  const T* values = reinterpret_cast<const T*>(call.values);
  timer([&] {
    T total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(call.threads)
    for (size_t part = 0; part < call.threads; ++part) {
      const size_t begin = call.count * part / call.threads;
      total += sum_of(values + begin, call.count * (part + 1) / call.threads - begin);
    }
    std::memcpy(call.results, &total, sizeof total);
  });
  return 1;
}

void scan(const uint32_t* values, uint32_t* sums, size_t count, uint32_t before) {
  constexpr size_t lanes = 8;
  using Vector [[gnu::vector_size(lanes * sizeof(uint32_t))]] = uint32_t;
  const Vector zero = {};
  Vector running = zero + before;
  size_t at = 0;
  for (; at + lanes <= count; at += lanes) {
    Vector row;
    std::memcpy(&row, values + at, sizeof row);
    row += __builtin_shufflevector(row, zero, 8, 0, 1, 2, 8, 4, 5, 6);
    row += __builtin_shufflevector(row, zero, 8, 8, 0, 1, 8, 8, 4, 5);
    row += __builtin_shufflevector(row, zero, 8, 8, 8, 8, 3, 3, 3, 3);
    const Vector results = running + row;
    std::memcpy(sums + at, &results, sizeof results);
    running += __builtin_shufflevector(row, row, 7, 7, 7, 7, 7, 7, 7, 7);
  }
  std::inclusive_scan(values + at, values + count, sums + at, std::plus(), uint32_t{running[0]});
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
        own[thread] = sum_of(call.values + begin, end - begin);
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
      const size_t end = own.count * (thread + 1) / threads;
      uint32_t flagged = 0;
      for (size_t i = at; i < end; ++i) flagged += own.flags[i] != 0 ? 1 : 0;
      kept[thread] = flagged;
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
