// The entry point of the maths peers.
#pragma once

#include <string_view>

#include "peer.h"

// clang-format off
/// X(name, call) for each function. The call is C++ in `x` and `y`, which are both `float` or both `double`.
#define BENCH_MATHS_FUNCTIONS(X) \
  X(exp, exp(x)) X(exp2, exp2(x)) X(expm1, expm1(x)) X(log, log(x)) X(log2, log2(x)) X(log10, log10(x)) \
  X(log1p, log1p(x)) X(sin, sin(x)) X(cos, cos(x)) X(tan, tan(x)) X(asin, asin(x)) X(acos, acos(x)) \
  X(atan, atan(x)) X(sinh, sinh(x)) X(cosh, cosh(x)) X(tanh, tanh(x)) X(rsqrt, inverse_root(x)) \
  X(cbrt, cbrt(x)) X(erf, erf(x)) X(erfc, erfc(x)) X(pow, pow(x, y)) X(atan2, atan2(x, y)) \
  X(hypot, hypot(x, y)) X(copysign, copysign(x, y)) X(fmod, fmod(x, y)) \
  X(ldexp, ldexp(x, static_cast<int>(y))) X(frexp, fraction_plus_exponent(x))
// clang-format on

namespace bench {

struct MathsCall {
  std::string_view function;
  bool is_double = false;
  const void* x = nullptr;
  const void* y = nullptr;  ///< As long as `x`, even for a function that ignores it.
  void* outputs = nullptr;
  std::size_t count = 0;  ///< A multiple of 1,024.
  unsigned threads = 0;   ///< For CPU peers.
};

/// `maths_map`: applies the platform's own function to each element.
using MathsPeer = void(const MathsCall& call, const Timer& timer);

}  // namespace bench
