// CUDA's own functions, on 16 bytes a thread so that the loads keep the memory busy.
#include "../maths.h"
#include "device.h"

namespace bench {
namespace {

constexpr unsigned block_threads = 256;

template <class T>
struct alignas(16) Pack {
  static constexpr unsigned size = 16 / sizeof(T);
  T elements[size];
};

template <class T, class Function>
__global__ void apply_to_all(Function function, const Pack<T>* __restrict__ xs,
                             const Pack<T>* __restrict__ ys, Pack<T>* __restrict__ outputs) {
  const unsigned i = blockIdx.x * block_threads + threadIdx.x;
  const Pack<T> x = xs[i];
  const Pack<T> y = ys[i];  // The compiler drops this load where the function ignores it.
  Pack<T> results;
  for (unsigned k = 0; k < Pack<T>::size; ++k) results.elements[k] = function(x.elements[k], y.elements[k]);
  outputs[i] = results;
}

__device__ float inverse_root(float x) { return rsqrtf(x); }
__device__ double inverse_root(double x) { return rsqrt(x); }

template <class T>
__device__ T fraction_plus_exponent(T x) {
  int exponent = 0;
  const T fraction = frexp(x, &exponent);
  return fraction + exponent;
}

#define BENCH_FUNCTOR(name, expression)                        \
  struct Apply_##name {                                        \
    template <class T>                                         \
    __device__ T operator()(T x, [[maybe_unused]] T y) const { \
      return expression;                                       \
    }                                                          \
  };
BENCH_MATHS_FUNCTIONS(BENCH_FUNCTOR)

template <class T>
void time_function(const MathsCall& call, const Timer& timer) {
  const DeviceMemory x(call.count * sizeof(T));
  const DeviceMemory y(call.count * sizeof(T));
  const DeviceMemory outputs(call.count * sizeof(T));
  x.upload(call.x);
  y.upload(call.y);
  const auto time = [&](auto function) {
    timer([&] {
      apply_to_all<T><<<call.count / Pack<T>::size / block_threads, block_threads>>>(
          function, x.as<Pack<T>>(), y.as<Pack<T>>(), outputs.as<Pack<T>>());
      finish();
    });
  };
#define BENCH_TIME(name, expression) \
  if (call.function == #name) time(Apply_##name{});
  BENCH_MATHS_FUNCTIONS(BENCH_TIME)
  outputs.read(call.outputs);
}

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
  call.is_double ? time_function<double>(call, timer) : time_function<float>(call, timer);
}

}  // namespace bench
