// Scatter-add with `atomicAdd`, and a list behind an `atomicAdd` counter, which nvcc combines within a warp.
#include "../scatter.h"
#include "device.h"

namespace bench {
namespace {

constexpr unsigned block_threads = 256;

template <class T>
__global__ void scatter_add(const unsigned* __restrict__ indices, const T* __restrict__ values, T* totals) {
  const unsigned i = blockIdx.x * block_threads + threadIdx.x;
  atomicAdd(&totals[indices[i]], values[i]);
}

__global__ void keep_below(const unsigned* __restrict__ values, unsigned limit, unsigned* list,
                           unsigned* length) {
  const unsigned value = values[blockIdx.x * block_threads + threadIdx.x];
  if (value < limit) list[atomicAdd(length, 1U)] = value;
}

template <class T>
void time_scatter_add(const ScatterCall& call, const Timer& timer) {
  const DeviceMemory indices(call.count * sizeof(unsigned));
  const DeviceMemory values(call.count * sizeof(T));
  const DeviceMemory totals(call.cells * sizeof(T));
  indices.upload(call.indices);
  values.upload(call.values);
  const auto run = [&] {
    scatter_add<<<call.count / block_threads, block_threads>>>(indices.as<unsigned>(), values.as<T>(),
                                                               totals.as<T>());
    finish();
  };
  check(cudaMemset(totals.as<T>(), 0, call.cells * sizeof(T)));
  run();
  totals.read(call.totals);
  timer(run);
}

}  // namespace

extern "C" void scatter_add_f32(const ScatterCall& call, const Timer& timer) {
  time_scatter_add<float>(call, timer);
}

extern "C" void scatter_add_f64(const ScatterCall& call, const Timer& timer) {
  time_scatter_add<double>(call, timer);
}

extern "C" std::size_t append_below(const unsigned* from, std::size_t count, unsigned limit,
                                    unsigned /*threads*/, const Timer& timer) {
  const DeviceMemory values(count * sizeof(unsigned));
  const DeviceMemory list(count * sizeof(unsigned));
  const DeviceMemory length(sizeof(unsigned));
  values.upload(from);
  unsigned found = 0;
  timer([&] {
    check(cudaMemsetAsync(length.as<unsigned>(), 0, sizeof(unsigned)));
    keep_below<<<count / block_threads, block_threads>>>(values.as<unsigned>(), limit, list.as<unsigned>(),
                                                         length.as<unsigned>());
    length.read(&found);
  });
  return found;
}

}  // namespace bench
