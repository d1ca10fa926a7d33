// A threaded loop over SLEEF's functions, on the widest vectors that the processor has. Each is the version
// within 1 unit in the last place, or the nearest to that.
#include "../maths.h"

#include <sleef.h>

#include <cstring>

#if defined(__AVX512F__)
#define BENCH_FLOATS(name, units) Sleef_##name##f16_##units##avx512f
#define BENCH_DOUBLES(name, units) Sleef_##name##d8_##units##avx512f
#elif defined(__AVX2__)
#define BENCH_FLOATS(name, units) Sleef_##name##f8_##units##avx2
#define BENCH_DOUBLES(name, units) Sleef_##name##d4_##units##avx2
#elif defined(__aarch64__)
#define BENCH_FLOATS(name, units) Sleef_##name##f4_##units##advsimd
#define BENCH_DOUBLES(name, units) Sleef_##name##d2_##units##advsimd
#else
#define BENCH_FLOATS(name, units) Sleef_##name##f4_##units##sse2
#define BENCH_DOUBLES(name, units) Sleef_##name##d2_##units##sse2
#endif

namespace bench {
namespace {

template <class Result, class Vector, class... Second>
void apply_to_all(const MathsCall& call, Result (*function)(Vector, Second...)) {
  const std::size_t bytes = call.count * (call.is_double ? sizeof(double) : sizeof(float));
#pragma omp parallel for num_threads(call.threads)
  for (std::size_t at = 0; at < bytes; at += sizeof(Vector)) {
    const auto load = [&](const void* from) {
      Vector vector;
      std::memcpy(&vector, static_cast<const char*>(from) + at, sizeof vector);
      return vector;
    };
    const Vector result = function(load(call.x), static_cast<Second>(load(call.y))...);
    std::memcpy(static_cast<char*>(call.outputs) + at, &result, sizeof result);
  }
}

}  // namespace

extern "C" void maths_map(const MathsCall& call, const Timer& timer) {
#define BENCH_TIME(name, units)                                       \
  if (call.function == #name)                                         \
    return timer([&] {                                                \
      call.is_double ? apply_to_all(call, BENCH_DOUBLES(name, units)) \
                     : apply_to_all(call, BENCH_FLOATS(name, units)); \
    });
  // clang-format off
  BENCH_TIME(exp, u10) BENCH_TIME(exp2, u10) BENCH_TIME(expm1, u10) BENCH_TIME(log, u10) BENCH_TIME(log2, u10)
  BENCH_TIME(log10, u10) BENCH_TIME(log1p, u10) BENCH_TIME(sin, u10) BENCH_TIME(cos, u10) BENCH_TIME(tan, u10)
  BENCH_TIME(asin, u10) BENCH_TIME(acos, u10) BENCH_TIME(atan, u10) BENCH_TIME(sinh, u10) BENCH_TIME(cosh, u10)
  BENCH_TIME(tanh, u10) BENCH_TIME(cbrt, u10) BENCH_TIME(erf, u10) BENCH_TIME(erfc, u15) BENCH_TIME(pow, u10)
  BENCH_TIME(atan2, u10) BENCH_TIME(hypot, u05) BENCH_TIME(copysign, ) BENCH_TIME(fmod, )
  throw PeerMissing();  // It has no `rsqrt`, and its `ldexp` and `frexp` take other vectors.
  // clang-format on
}

}  // namespace bench
