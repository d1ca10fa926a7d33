#include "text/maths_functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "support/float_mode.h"
#include "text/embedded_program.h"

namespace lockstep::maths {
namespace {

constexpr std::array<Function, 27> all_functions = {{
    {"exp", Form::Unary, "f32/exponential", "f64/exponential"},
    {"exp2", Form::Unary, "f32/exponential", "f64/exponential"},
    {"log", Form::Unary, "f32/logarithm", "f64/logarithm"},
    {"log2", Form::Unary, "f32/logarithm", "f64/logarithm"},
    {"sin", Form::Unary, "f32/trigonometric", "f64/trigonometric"},
    {"cos", Form::Unary, "f32/trigonometric", "f64/trigonometric"},
    {"tan", Form::Unary, "f32/trigonometric", "f64/trigonometric"},
    {"asin", Form::Unary, "f32/inverse_trigonometric", "f64/inverse_trigonometric"},
    {"acos", Form::Unary, "f32/inverse_trigonometric", "f64/inverse_trigonometric"},
    {"atan", Form::Unary, "f32/inverse_trigonometric", "f64/inverse_trigonometric"},
    {"sinh", Form::Unary, "f32/exponential", "f64/exponential"},
    {"cosh", Form::Unary, "f32/exponential", "f64/exponential"},
    {"tanh", Form::Unary, "f32/exponential", "f64/exponential"},
    {"expm1", Form::Unary, "f32/exponential", "f64/exponential"},
    {"log1p", Form::Unary, "f32/logarithm", "f64/logarithm"},
    {"log10", Form::Unary, "f32/logarithm", "f64/logarithm"},
    {"rsqrt", Form::Unary, "f32/roots", "f64/roots"},
    {"cbrt", Form::Unary, "f32/roots", "f64/roots"},
    {"erf", Form::Unary, "f32/error_function", "f64/error_function"},
    {"erfc", Form::Unary, "f32/error_function", "f64/error_function"},
    {"pow", Form::Binary, "f32/power", "f64/power"},
    {"atan2", Form::Binary, "f32/inverse_trigonometric", "f64/inverse_trigonometric"},
    {"hypot", Form::Binary, "f32/roots", "f64/roots"},
    {"copysign", Form::Binary, "exact", "exact"},
    {"fmod", Form::Binary, "exact", "exact"},
    {"ldexp", Form::Scaling, "exact", "exact"},
    {"frexp", Form::Split, "exact", "exact"},
}};

FunctionRows parse_rows(const Function& function, Type type) {
  return embedded_function(
      fmt::format("maths/{}.lk", type == Type::F32 ? function.f32_file : function.f64_file),
      fmt::format("{}_{}", function.name, name_of(type)));
}

}  // namespace

std::span<const Function> functions() { return all_functions; }

const Function* function_named(std::string_view name) {
  const auto* const found = std::ranges::find(all_functions, name, &Function::name);
  return found == all_functions.end() ? nullptr : found;
}

const FunctionRows& rows_of(const Function& function, Type type) {
  struct Parsed {
    std::once_flag once;
    FunctionRows rows;
  };
  static std::array<std::array<Parsed, 2>, all_functions.size()> all;
  Parsed& parsed = all.at(&function - all_functions.data())[type == Type::F64 ? 1 : 0];
  std::call_once(parsed.once, [&] { parsed.rows = without_unused_rows(parse_rows(function, type)); });
  return parsed.rows;
}

u64 compute(const Function& function, Type type, u64 first, u64 second) {
  const DefaultFloatMode float_mode;
  const std::array arguments = {first, second};
  return evaluate_function(rows_of(function, type), std::span(arguments).first(function.argument_count()))[0];
}

}  // namespace lockstep::maths
