// A threaded loop over the C library's float functions.
#include "../maths.h"

#include <cmath>

namespace bench {
namespace {

template <float (*function)(float)>
void apply_to_all(const MathsCall& call) {
#pragma omp parallel for num_threads(call.threads)
  for (std::size_t i = 0; i < call.count; ++i) call.outputs[i] = function(call.inputs[i]);
}

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
#define BENCH_TIME(name) \
  if (call.function == #name) timer([&] { apply_to_all<name##f>(call); });
  BENCH_MATHS_FUNCTIONS(BENCH_TIME)
}

}  // namespace bench
