// A spec for each maths function, at each width.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <map>

#include "conform/specs/builtin.h"
#include "ir/evaluate.h"
#include "text/maths_functions.h"

namespace lockstep::conform {
namespace {

using Real = long double;
using maths::Form;

// No result of an f32 lies so near a tie that an error in the last bits of a `long double` could hide its
// side.
static_assert(std::numeric_limits<Real>::digits >= 64);

/// On x86, glibc's `powl(-inf, -0x1p63)` is infinite. Its `pow` gives 0, as C asks.
Real power(Real x, Real y) {
  return std::isinf(x) ? Real{std::pow(static_cast<f64>(x), static_cast<f64>(y))} : std::pow(x, y);
}

/// The C library's function of this name. One with a single argument ignores the second.
std::function<Real(Real, Real)> library_function(std::string_view name) {
  const std::map<std::string_view, Real (*)(Real)> unary = {
      {"exp", std::exp},     {"exp2", std::exp2},
      {"expm1", std::expm1}, {"log", std::log},
      {"log2", std::log2},   {"log10", std::log10},
      {"log1p", std::log1p}, {"sin", std::sin},
      {"cos", std::cos},     {"tan", std::tan},
      {"asin", std::asin},   {"acos", std::acos},
      {"atan", std::atan},   {"sinh", std::sinh},
      {"cosh", std::cosh},   {"tanh", std::tanh},
      {"cbrt", std::cbrt},   {"erf", std::erf},
      {"erfc", std::erfc},   {"rsqrt", [](Real x) { return 1 / std::sqrt(x); }}};
  const std::map<std::string_view, Real (*)(Real, Real)> binary = {
      {"pow", power},        {"atan2", std::atan2},
      {"hypot", std::hypot}, {"copysign", std::copysign},
      {"fmod", std::fmod},   {"ldexp", [](Real x, Real n) { return std::ldexp(x, static_cast<int>(n)); }}};
  if (binary.contains(name)) return binary.at(name);
  return [function = unary.at(name)](Real x, Real) { return function(x); };
}

/// A NaN has no sign.
Real real_of(Type type, u64 bits) {
  if (type == Type::I32) return static_cast<i32>(bits);
  bits = canonicalized(type, bits);
  return type == Type::F32 ? Real{std::bit_cast<f32>(static_cast<u32>(bits))}
                           : Real{std::bit_cast<f64>(bits)};
}

u64 rounded(Type type, Real value) {
  return canonicalized(type, type == Type::F32 ? std::bit_cast<u32>(static_cast<f32>(value))
                                               : std::bit_cast<u64>(static_cast<f64>(value)));
}

/// Whether the mathematics alone decides the bits. Otherwise they are those of the function's rows.
bool is_correctly_rounded(const maths::Function& function, Type type) {
  return function.f64_file == "exact" || (type == Type::F32 && function.form == Form::Unary);
}

Spec value_spec(const maths::Function& function, Type type) {
  const Type second = function.form == Form::Scaling ? Type::I32 : type;
  const bool is_unary = function.form == Form::Unary;
  const std::string source = fmt::format("kernel op(a: $T, {}r: out $T[1]) {{ r[0] = {}(a{}); }}",
                                         is_unary ? "" : fmt::format("b: {}, ", name_of(second)),
                                         function.name, is_unary ? "" : ", b");
  const auto reference = [&function, type, second, library = library_function(function.name)](u64 a, u64 b,
                                                                                              u64) {
    const u64 nearest = rounded(type, library(real_of(type, a), real_of(second, b)));
    if (is_correctly_rounded(function, type)) return nearest;
    const u64 pinned = maths::compute(function, type, canonicalized(type, a), canonicalized(type, b));
    if (std::max(pinned, nearest) - std::min(pinned, nearest) > 1)
      throw std::runtime_error("the function is more than one unit in the last place from the C library's");
    return pinned;
  };
  return scalar_spec(fmt::format("{}.{}", function.name, name_of(type)), with_type(source, type), reference);
}

Spec frexp_spec(Type type) {
  const std::string source =
      with_type("kernel op(a: $T, r: out $T[1], e: out i32[1]) { (r[0], e[0]) = frexp(a); }", type);
  Spec spec = kernel_spec(fmt::format("frexp.{}", name_of(type)), source, [type](const Case& test) {
    int exponent = 0;
    const Real fraction = std::frexp(real_of(type, test.inputs[0].bits()), &exponent);
    return ValueList{tabulate(type, 1, [&](u32) { return rounded(type, fraction); }),
                     Values::scalar<i32>(std::isfinite(fraction) ? exponent : 0)};
  });
  spec.is_elementwise = true;
  return spec;
}

}  // namespace

std::vector<Spec> maths_specs() {
  std::vector<Spec> specs;
  for (const Type type : {Type::F32, Type::F64}) {
    for (const maths::Function& function : maths::functions())
      specs.push_back(function.form == Form::Split ? frexp_spec(type) : value_spec(function, type));
  }
  // These are made of ops that the other specs run in every workgroup, and each costs a long compilation.
  for (Spec& spec : specs) spec.workgroups = {64};
  return specs;
}

}  // namespace lockstep::conform
