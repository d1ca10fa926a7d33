// A threaded loop over the C library's float functions.
#include "../maths.h"

#include <cmath>

namespace bench {
namespace {

float inverse_root(float x) { return 1 / std::sqrt(x); }

float fraction_plus_exponent(float x) {
  int exponent = 0;
  const float fraction = std::frexp(x, &exponent);
  return fraction + static_cast<float>(exponent);
}

template <class Function>
void apply_to_all(const MathsCall& call, Function function) {
  const auto* const x = static_cast<const float*>(call.x);
  const auto* const y = static_cast<const float*>(call.y);
  auto* const outputs = static_cast<float*>(call.outputs);
#pragma omp parallel for num_threads(call.threads)
  for (std::size_t i = 0; i < call.count; ++i) outputs[i] = function(x[i], y[i]);
}

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
  using namespace std;  // For the overloads on `float`.
#define BENCH_TIME(name, expression) \
  if (call.function == #name)        \
    timer([&] { apply_to_all(call, [](float x, [[maybe_unused]] float y) { return expression; }); });
  BENCH_MATHS_FUNCTIONS(BENCH_TIME)
}

}  // namespace bench
