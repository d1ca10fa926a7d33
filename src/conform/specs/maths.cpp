// A spec for each maths function.
#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "conform/specs/builtin.h"

namespace lockstep::conform {
namespace {

// No result of an f32 lies so near a tie that an error in the last bits of a `long double` could hide its
// side.
static_assert(std::numeric_limits<long double>::digits >= 64);

Spec maths_spec(std::string_view name, long double (*function)(long double)) {
  return scalar_spec(
      fmt::format("{}.f32", name), fmt::format("kernel op(a: f32, r: out f32[1]) {{ r[0] = {}(a); }}", name),
      [function](u64 a, u64, u64) -> u64 {
        const auto result = static_cast<f32>(function(std::bit_cast<f32>(static_cast<u32>(a))));
        return std::isnan(result) ? canonical_nan(Type::F32) : std::bit_cast<u32>(result);
      });
}

}  // namespace

std::vector<Spec> maths_specs() {
  return {maths_spec("exp", std::exp),   maths_spec("exp2", std::exp2), maths_spec("log", std::log),
          maths_spec("log2", std::log2), maths_spec("sin", std::sin),   maths_spec("cos", std::cos),
          maths_spec("tan", std::tan),   maths_spec("asin", std::asin), maths_spec("acos", std::acos),
          maths_spec("atan", std::atan), maths_spec("sinh", std::sinh), maths_spec("cosh", std::cosh),
          maths_spec("tanh", std::tanh)};
}

}  // namespace lockstep::conform
