#include "accuracy.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cmath>

#include "oracle.h"

namespace lockstep::maths {
namespace {

constexpr mpfr_prec_t precision = 96;

/// Sets `value` to the true result, and gives the exponent for `frexp`.
long set_true_result(mpfr_ptr value, const Function& function, Arguments arguments) {
  MPFR_DECL_INIT(x, 53);
  MPFR_DECL_INIT(y, 53);
  mpfr_set_d(x, arguments.first, MPFR_RNDN);
  mpfr_set_d(y, arguments.second, MPFR_RNDN);
  mpfr_setsign(y, y, std::signbit(arguments.second) && !std::isnan(arguments.second), MPFR_RNDN);
  const std::string_view name = function.name;
  mpfr_exp_t exponent = 0;
  if (function.form == Form::Unary) oracle_of(name).precise(value, x, MPFR_RNDN);
  if (name == "pow") mpfr_pow(value, x, y, MPFR_RNDN);
  if (name == "atan2") mpfr_atan2(value, x, y, MPFR_RNDN);
  if (name == "hypot") mpfr_hypot(value, x, y, MPFR_RNDN);
  if (name == "copysign") mpfr_copysign(value, x, y, MPFR_RNDN);
  if (name == "fmod") mpfr_fmod(value, x, y, MPFR_RNDN);
  if (name == "ldexp") mpfr_mul_2si(value, x, static_cast<long>(arguments.second), MPFR_RNDN);
  if (name == "frexp") mpfr_frexp(&exponent, value, x, MPFR_RNDN);
  return mpfr_regular_p(value) ? exponent : 0;
}

/// Overwrites `value`.
template <class T>
double units_apart(mpfr_ptr value, f64 result, bool is_exact) {
  using Limits = std::numeric_limits<T>;
  const f64 nearest = sizeof(T) == 4 ? mpfr_get_flt(value, MPFR_RNDN) : mpfr_get_d(value, MPFR_RNDN);
  if (std::isnan(nearest) || std::isnan(result))
    return std::isnan(nearest) == std::isnan(result) ? 0 : HUGE_VAL;
  if (std::signbit(nearest) != std::signbit(result)) return HUGE_VAL;
  if (is_exact || !mpfr_regular_p(value) || mpfr_get_exp(value) > Limits::max_exponent)
    return result == nearest ? 0 : HUGE_VAL;
  if (std::isinf(result)) return result == nearest ? 0 : HUGE_VAL;
  const long last_place = std::max<long>(mpfr_get_exp(value), Limits::min_exponent) - Limits::digits;
  mpfr_sub_d(value, value, result, MPFR_RNDN);
  mpfr_mul_2si(value, value, -last_place, MPFR_RNDN);
  return std::abs(mpfr_get_d(value, MPFR_RNDN));
}

}  // namespace

std::vector<f64> results_on(const Device& device, const Function& function, Type type,
                            std::span<const Arguments> arguments) {
  std::string call = fmt::format("{}({}(a[gid.x])", function.name, name_of(type));
  if (function.argument_count() == 2)
    call += fmt::format(", {}(b[gid.x])", function.form == Form::Scaling ? "i32" : name_of(type));
  const bool splits = function.form == Form::Split;
  const Program program = parse(fmt::format(
      "kernel map(a: in f64[], b: in f64[], y: out f64[{} * len(a)]) threads(len(a)) {{ let r = {}); {} }}",
      splits ? 2 : 1, call,
      splits ? "if gid.x < len(a) { y[gid.x] = f64(r.0); y[len(a) + gid.x] = f64(r.1); }"
             : "y[gid.x] = f64(r);"));
  std::vector<f64> firsts(arguments.size());
  std::vector<f64> seconds(arguments.size());
  std::ranges::transform(arguments, firsts.begin(), &Arguments::first);
  std::ranges::transform(arguments, seconds.begin(), &Arguments::second);
  return device.load(program).run(firsts, seconds).get<f64>("y");
}

std::string WorstError::text() const {
  return fmt::format("{:.3f} at ({:a}, {:a}), which gives {:a}", units, arguments.first, arguments.second,
                     result);
}

WorstError worst_error(const Function& function, Type type, std::span<const Arguments> arguments,
                       std::span<const f64> results) {
  const bool is_exact = function.f64_file == "exact";
  MPFR_DECL_INIT(value, precision);
  WorstError worst;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto exponent = static_cast<f64>(set_true_result(value, function, arguments[i]));
    double units = (type == Type::F32 ? units_apart<f32> : units_apart<f64>)(value, results[i], is_exact);
    if (function.form == Form::Split && results[arguments.size() + i] != exponent) units = HUGE_VAL;
    if (units > worst.units) worst = {units, arguments[i], results[i]};
  }
  return worst;
}

}  // namespace lockstep::maths
