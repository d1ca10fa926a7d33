// CUB's device-wide algorithms, with their scratch memory allocated before the timing.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "../parallel.h"
#include "device.h"

namespace bench {
namespace {

using std::size_t;
using std::uint32_t;

struct Arrays {
  Arrays(const ParallelCall& call, size_t result_count)
      : count(static_cast<int>(call.count)),
        values(call.count * sizeof(uint32_t)),
        flags(call.flags != nullptr ? call.count : 0),
        results(result_count * sizeof(uint32_t)),
        kept(sizeof(int)) {}

  int count;
  DeviceMemory values;
  DeviceMemory flags;
  DeviceMemory results;
  DeviceMemory kept;
};

/// `algorithm` takes CUB's first two arguments and the arrays.
template <class Algorithm>
size_t measure(const ParallelCall& call, const Timer& timer, size_t result_count,
               const Algorithm& algorithm) {
  const Arrays arrays(call, result_count);
  size_t scratch_bytes = 0;
  check(algorithm(nullptr, scratch_bytes, arrays));
  const DeviceMemory scratch(scratch_bytes);
  const auto upload = [&] {
    arrays.values.upload(call.values);
    arrays.flags.upload(call.flags);
  };
  const auto read = [&] {
    if (call.flags != nullptr) {
      int kept = 0;
      arrays.kept.read(&kept);
      result_count = static_cast<size_t>(kept);
    }
    check(cudaMemcpy(call.results, arrays.results.as<void>(), result_count * sizeof(uint32_t),
                     cudaMemcpyDeviceToHost));
  };

  upload();
  timer([&] {
    if (call.with_transfers) upload();
    check(algorithm(scratch.as<void>(), scratch_bytes, arrays));
    finish();
    if (call.with_transfers) read();
  });
  read();
  return result_count;
}

template <class T>
size_t sum(const ParallelCall& call, const Timer& timer) {
  return measure(call, timer, 1, [](void* scratch, size_t& bytes, const Arrays& on) {
    return cub::DeviceReduce::Sum(scratch, bytes, on.values.as<T>(), on.results.as<T>(), on.count);
  });
}

}  // namespace

extern "C" size_t parallel_sum(const ParallelCall& call, const Timer& timer) {
  return sum<uint32_t>(call, timer);
}

extern "C" size_t parallel_float_sum(const ParallelCall& call, const Timer& timer) {
  return sum<float>(call, timer);
}

extern "C" size_t parallel_prefix_sum(const ParallelCall& call, const Timer& timer) {
  return measure(call, timer, call.count, [](void* scratch, size_t& bytes, const Arrays& on) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, on.values.as<uint32_t>(), on.results.as<uint32_t>(),
                                         on.count);
  });
}

extern "C" size_t parallel_compact(const ParallelCall& call, const Timer& timer) {
  return measure(call, timer, call.count, [](void* scratch, size_t& bytes, const Arrays& on) {
    return cub::DeviceSelect::Flagged(scratch, bytes, on.values.as<uint32_t>(), on.flags.as<std::uint8_t>(),
                                      on.results.as<uint32_t>(), on.kept.as<int>(), on.count);
  });
}

extern "C" size_t parallel_sort(const ParallelCall& call, const Timer& timer) {
  return measure(call, timer, call.count, [](void* scratch, size_t& bytes, const Arrays& on) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, on.values.as<uint32_t>(), on.results.as<uint32_t>(),
                                          on.count);
  });
}

}  // namespace bench
