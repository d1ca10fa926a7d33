// The entry point of the maths peers.
#pragma once

#include <string_view>

#include "peer.h"

/// X(name) for each function. Its float version in C is `name##f`.
#define BENCH_MATHS_FUNCTIONS(X) \
  X(exp) X(exp2) X(log) X(log2) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh)

namespace bench {

struct MathsCall {
  std::string_view function;
  const float* inputs = nullptr;
  float* outputs = nullptr;
  std::size_t count = 0;  ///< A multiple of 1,024.
  unsigned threads = 0;   ///< For CPU peers.
};

/// `maths_map`: applies the platform's own function to each element.
using MathsPeer = void(const MathsCall& call, const Timer& timer);

}  // namespace bench
