// A threaded loop over SLEEF's double functions, on the widest vectors that the processor has. Each is the
// version within 1 unit in the last place, or the nearest to that.
#include "../maths.h"

#include <sleef.h>

#include <cstring>

#if defined(__AVX512F__)
#define BENCH_SLEEF(name, units) Sleef_##name##d8_##units##avx512f
#elif defined(__AVX2__)
#define BENCH_SLEEF(name, units) Sleef_##name##d4_##units##avx2
#elif defined(__aarch64__)
#define BENCH_SLEEF(name, units) Sleef_##name##d2_##units##advsimd
#else
#define BENCH_SLEEF(name, units) Sleef_##name##d2_##units##sse2
#endif

namespace bench {
namespace {

template <class Result, class Argument>
Argument argument_of(Result (*)(Argument));
using Vector = decltype(argument_of(BENCH_SLEEF(exp, u10)));

template <class Function>
void apply_to_all(const MathsCall& call, Function function) {
#pragma omp parallel for num_threads(call.threads)
  for (std::size_t at = 0; at < call.count * sizeof(double); at += sizeof(Vector)) {
    Vector x;
    Vector y;
    std::memcpy(&x, static_cast<const char*>(call.x) + at, sizeof x);
    std::memcpy(&y, static_cast<const char*>(call.y) + at, sizeof y);
    const Vector result = function(x, y);
    std::memcpy(static_cast<char*>(call.outputs) + at, &result, sizeof result);
  }
}

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
#define BENCH_TIME(name, expression) \
  if (call.function == #name)        \
    return timer([&] { apply_to_all(call, [](Vector x, [[maybe_unused]] Vector y) { return expression; }); });
#define BENCH_UNARY(name) BENCH_TIME(name, BENCH_SLEEF(name, u10)(x))
  // clang-format off
  BENCH_UNARY(exp) BENCH_UNARY(exp2) BENCH_UNARY(expm1) BENCH_UNARY(log) BENCH_UNARY(log2) BENCH_UNARY(log10)
  BENCH_UNARY(log1p) BENCH_UNARY(sin) BENCH_UNARY(cos) BENCH_UNARY(tan) BENCH_UNARY(asin) BENCH_UNARY(acos)
  BENCH_UNARY(atan) BENCH_UNARY(sinh) BENCH_UNARY(cosh) BENCH_UNARY(tanh) BENCH_UNARY(cbrt) BENCH_UNARY(erf)
  BENCH_TIME(erfc, BENCH_SLEEF(erfc, u15)(x))
  BENCH_TIME(pow, BENCH_SLEEF(pow, u10)(x, y))
  BENCH_TIME(atan2, BENCH_SLEEF(atan2, u10)(x, y))
  BENCH_TIME(hypot, BENCH_SLEEF(hypot, u05)(x, y))
  BENCH_TIME(copysign, BENCH_SLEEF(copysign, )(x, y))
  BENCH_TIME(fmod, BENCH_SLEEF(fmod, )(x, y))
      // clang-format on
      throw PeerMissing();  // It has no `rsqrt`, and its `ldexp` and `frexp` take other vectors.
}

}  // namespace bench
