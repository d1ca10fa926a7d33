#include "lower/exact_floats.h"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::lower {
namespace {

constexpr std::string_view arithmetic_file = "lower/exact_floats.lk";
constexpr std::string_view order_file = "lower/float_order.lk";
constexpr std::string_view roundings_file = "lower/float_roundings.lk";
constexpr std::string_view conversions_file = "lower/float_conversions.lk";

struct Replacement {
  Op op;
  std::string_view file;
  std::string_view function;
};

// These ops never use a float instruction.
constexpr std::array<Replacement, 13> replacements = {{
    {Op::Eq, order_file, "equal"},
    {Op::Ne, order_file, "unequal"},
    {Op::Lt, order_file, "less"},
    {Op::Le, order_file, "less_or_equal"},
    {Op::Gt, order_file, "greater"},
    {Op::Ge, order_file, "greater_or_equal"},
    {Op::Min, order_file, "smaller"},
    {Op::Max, order_file, "larger"},
    {Op::Floor, roundings_file, "rounded_down"},
    {Op::Ceil, roundings_file, "rounded_up"},
    {Op::Trunc, roundings_file, "truncated"},
    {Op::Round, roundings_file, "rounded_away"},
    {Op::RoundEven, roundings_file, "rounded_to_even"},
}};

/// The generic arguments T and U of a routine.
std::string float_and_bits(Type type) {
  return fmt::format("{}, {}", name_of(type), name_of(unsigned_type(type)));
}

std::string instance(std::string_view function, Type type) {
  return fmt::format("{}<{}>", function, float_and_bits(type));
}

// The name is empty if no routine is needed, here and below.
std::string conversion(Type type, Type result, const FloatUnit& unit) {
  if (is_float(type) && is_integer(result)) {
    const Type wider = size_of(type) > size_of(result) ? type : result;
    return fmt::format("saturated<{}, {}, {}>", float_and_bits(type), name_of(result),
                       name_of(unsigned_type(wider)));
  }
  if (is_integer(type) && is_float(result)) {
    if (size_of(type) > size_of(result)) return fmt::format("from_wider_integer<{}>", name_of(type));
    return fmt::format("from_integer<{}, {}>", float_and_bits(result), name_of(type));
  }
  if (!is_float_instruction(Op::Convert, type, result) || !unit.f32.flushes_subnormals) return "";
  return result == Type::F64 ? "widened" : "narrowed";
}

std::string fused_product(Type type, const FloatFlaws& flaws, bool has_f64) {
  if (flaws.fma == Exact::Always) return "";
  if (type == Type::F32 && !flaws.flushes_subnormals && has_f64)
    return flaws.fma == Exact::Never ? "fma_by_way_of_f64" : "fma_or_by_way_of_f64";
  return instance(flaws.fma == Exact::Never ? "soft_fma" : "guarded_fma", type);
}

std::string arithmetic(Op op, Type type, const FloatUnit& unit) {
  const FloatFlaws& flaws = type == Type::F32 ? unit.f32 : unit.f64;
  if (op == Op::Fma) return fused_product(type, flaws, unit.has_f64);
  if (op == Op::Div || op == Op::Sqrt) {
    const Exact exact = op == Op::Div ? flaws.division : flaws.roots;
    std::string method = exact == Exact::Always ? "plain" : "guarded";
    if (exact == Exact::Never) method = flaws.fma == Exact::Never ? "soft" : "corrected";
    return instance(method + (op == Op::Div ? "_quotient" : "_root"), type);
  }
  if (!flaws.flushes_subnormals) return "";
  return instance(op == Op::Add ? "sum" : (op == Op::Sub ? "difference" : "product"), type);
}

}  // namespace

bool is_float_instruction(Op op, Type type, Type result) {
  if (!is_float(type)) return false;
  if (op == Op::Convert) return is_float(result) && result != type;
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Sqrt || op == Op::Fma;
}

std::optional<Routine> exact_float_routine(Op op, Type type, Type result, const FloatUnit& unit) {
  const auto routine = [&](std::string_view file, std::string function) -> std::optional<Routine> {
    if (function.empty()) return std::nullopt;
    return Routine{file, std::move(function), std::vector(info(op).operands.size(), type), result};
  };
  if (op == Op::Convert) return routine(conversions_file, conversion(type, result, unit));
  if (is_float_instruction(op, type, result)) return routine(arithmetic_file, arithmetic(op, type, unit));
  const auto* found = std::ranges::find(replacements, op, &Replacement::op);
  if (!is_float(type) || found == replacements.end()) return std::nullopt;
  return routine(found->file, instance(found->function, type));
}

Routine widening_routine(Type element) {
  return {conversions_file, fmt::format("from_{}", name_of(element)), {Type::U32}, Type::F32};
}

Routine narrowing_routine(Type element) {
  return {conversions_file, fmt::format("to_{}", name_of(element)), {Type::F32}, Type::U32};
}

}  // namespace lockstep::lower
