#include "lower/exact_floats.h"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::lower {
namespace {

constexpr std::string_view file = "lower/exact_floats.lk";

struct Replacement {
  Op op;
  std::string_view function;
  bool only_if_flushing;
};

// No instruction set that needs this file agrees with the language on `min`, `max`, `round`, or on the sign
// of a rounded zero.
constexpr std::array<Replacement, 17> replacements = {{
    {Op::Add, "sum", true},
    {Op::Sub, "difference", true},
    {Op::Mul, "product", true},
    {Op::Eq, "equal", true},
    {Op::Ne, "unequal", true},
    {Op::Lt, "less", true},
    {Op::Le, "less_or_equal", true},
    {Op::Gt, "greater", true},
    {Op::Ge, "greater_or_equal", true},
    {Op::Min, "smaller", false},
    {Op::Max, "larger", false},
    {Op::Clamp, "clamped", false},
    {Op::Floor, "rounded_down", false},
    {Op::Ceil, "rounded_up", false},
    {Op::Trunc, "truncated", false},
    {Op::Round, "rounded_away", false},
    {Op::RoundEven, "rounded_to_even", false},
}};

// Empty for none, here and below.
std::string conversion(Type type, Type result, const FloatUnit& unit) {
  if (is_integer(result))
    return fmt::format("saturated<{}, {}, {}>", name_of(type), name_of(unsigned_type(type)), name_of(result));
  if (!is_float(result) || result == type || !unit.f32.flushes_subnormals) return "";
  return result == Type::F64 ? "widened" : "narrowed";
}

std::string_view generic_function(Op op, const FloatFlaws& flaws) {
  const auto by_flaw = [&](Exact exact, std::string_view soft, std::string_view corrected,
                           std::string_view guarded) {
    if (exact == Exact::Never) return flaws.fma == Exact::Never ? soft : corrected;
    return exact == Exact::Always ? "" : guarded;
  };
  if (op == Op::Div)
    return by_flaw(flaws.division, "soft_quotient", "corrected_quotient", "guarded_quotient");
  if (op == Op::Sqrt) return by_flaw(flaws.roots, "soft_root", "corrected_root", "guarded_root");
  if (op == Op::Fma) return by_flaw(flaws.fma, "soft_fma", "", "guarded_fma");
  const auto* found = std::ranges::find(replacements, op, &Replacement::op);
  if (found == replacements.end() || (found->only_if_flushing && !flaws.flushes_subnormals)) return "";
  return found->function;
}

std::string function_for(Op op, Type type, Type result, const FloatUnit& unit) {
  if (op == Op::Convert) return conversion(type, result, unit);
  const FloatFlaws& flaws = type == Type::F32 ? unit.f32 : unit.f64;
  if (op == Op::Fma && type == Type::F32 && flaws.fma != Exact::Always && !flaws.flushes_subnormals &&
      unit.has_f64)
    return flaws.fma == Exact::Never ? "fma_by_way_of_f64" : "fma_or_by_way_of_f64";
  const std::string_view name = generic_function(op, flaws);
  return name.empty() ? "" : fmt::format("{}<{}, {}>", name, name_of(type), name_of(unsigned_type(type)));
}

}  // namespace

std::optional<Routine> exact_float_routine(Op op, Type type, Type result, const FloatUnit& unit) {
  std::string function = is_float(type) ? function_for(op, type, result, unit) : "";
  if (function.empty()) return std::nullopt;
  return Routine{file, std::move(function), std::vector(info(op).operands.size(), type), result};
}

Routine widening_routine(Type element) {
  return {file, fmt::format("from_{}", name_of(element)), {Type::U32}, Type::F32};
}

Routine narrowing_routine(Type element) {
  return {file, fmt::format("to_{}", name_of(element)), {Type::F32}, Type::U32};
}

}  // namespace lockstep::lower
