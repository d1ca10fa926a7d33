// CUDA's own float functions, four elements a thread so that the loads keep the memory busy.
#include "../maths.h"
#include "device.h"

namespace bench {
namespace {

constexpr unsigned block_threads = 256;

template <class Function>
__global__ void apply_to_all(Function function, const float4* __restrict__ inputs,
                             float4* __restrict__ outputs) {
  const unsigned i = blockIdx.x * block_threads + threadIdx.x;
  const float4 x = inputs[i];
  outputs[i] = {function(x.x), function(x.y), function(x.z), function(x.w)};
}

#define BENCH_FUNCTOR(name)                                           \
  struct Apply_##name {                                               \
    __device__ float operator()(float x) const { return name##f(x); } \
  };
BENCH_MATHS_FUNCTIONS(BENCH_FUNCTOR)

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
  const DeviceMemory inputs(call.count * sizeof(float));
  const DeviceMemory outputs(call.count * sizeof(float));
  inputs.upload(call.inputs);
  const auto time = [&](auto function) {
    timer([&] {
      apply_to_all<<<call.count / 4 / block_threads, block_threads>>>(function, inputs.as<float4>(),
                                                                      outputs.as<float4>());
      finish();
    });
  };
#define BENCH_TIME(name) \
  if (call.function == #name) time(Apply_##name{});
  BENCH_MATHS_FUNCTIONS(BENCH_TIME)
  outputs.read(call.outputs);
}

}  // namespace bench
