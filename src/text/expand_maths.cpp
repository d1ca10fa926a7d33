// Calls of the maths functions. One on constants is computed here, since its rows may branch. If the
// constants have no type yet, it is computed at both widths, and then takes its type from its context as a
// number does.
#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "text/expander.h"
#include "text/maths_functions.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// Computing a row takes a fraction of the time of expanding a term.
u64 terms_of_computing(const FunctionRows& function) { return function.body.rows.size() / 8; }

}  // namespace

Expander::Values Expander::maths_call(const Expr& call, const maths::Function& function) {
  require_counts(call, 0, function.argument_count());
  const RowId start = out_.next_row();
  Values operands;
  for (const Expr* operand : call.operands) operands.push_back(value(*operand));

  // The rows of a lone call's constants can go once it is computed.
  const RowId droppable = std::ranges::all_of(operands, &Value::is_scalar) ? start : no_row;
  std::vector<RowId> exponents;
  const Value result = elementwise(operands, function.name, call.at, [&](std::span<const RowId> rows) {
    const std::vector<RowId> results = maths_on_scalars(call, function, rows, droppable);
    if (function.form == maths::Form::Split) exponents.push_back(results[1]);
    return results[0];
  });
  if (exponents.empty()) return {result};
  return {result, from_parts(layouts_.with_scalar(layout_of(result), Type::I32), exponents, call.at)};
}

std::vector<RowId> Expander::maths_on_scalars(const Expr& call, const maths::Function& function,
                                              std::span<const RowId> rows, RowId droppable) {
  const std::span<const RowId> floats = rows.first(function.float_count());
  if (function.form == maths::Form::Scaling)
    require(rows[1], *call.operands[1], {Type::I32, "the exponent of " + sources_.quoted(call.name)});
  const bool is_untyped = std::ranges::all_of(floats, [&](RowId row) { return out_.is_open(row); });
  const bool may_be_constant =
      is_static_ || std::ranges::all_of(rows, [&](RowId row) { return out_.is_constant(row); });
  // Without checks, no row is marked as constant. In release 0.1.0 every result was an `f32`.
  if (is_untyped && (may_be_constant || out_.checks != Checks::On) && function.form != maths::Form::Split &&
      origin_ != Origin::Stored) {
    if (const std::optional<RowId> number = maths_on_numbers(call, function, rows, droppable))
      return {*number};
  }

  const Type type = maths_type(call, floats);
  const bool is_f32_by_default = std::ranges::all_of(floats, [&](RowId row) {
    return out_.is_f32_by_default(row) || (out_.is_open(row) && out_.is_constant(row));
  });
  for (const RowId row : floats) out_.settle(row, type);
  for (const RowId row : rows) out_.close(row);

  const FunctionRows& body = maths::rows_of(function, type);
  std::vector<RowId> results;
  if (const auto arguments = may_be_constant ? out_.fold_all(rows) : std::nullopt) {
    count_work(terms_of_computing(body), call.at);
    drop_constants(droppable);
    for (const u64 bits : evaluate_function(body, *arguments))
      results.push_back(out_.constant(results.empty() ? type : Type::I32, bits, call.at));
  } else {
    const auto add_symbol = [&](Symbol symbol) {
      symbol.position = call.at;
      return out_.program.add_symbol(std::move(symbol));
    };
    results = inline_function(body, rows, {row_adder(call.at), add_symbol, inlined_tables_});
  }
  if (is_f32_by_default) out_.set_traits(results[0], trait::f32_by_default);
  return results;
}

/// The one float type of these arguments.
Type Expander::maths_type(const Expr& call, std::span<const RowId> floats) {
  // `fma` has the same rule, and so the same messages.
  OpInfo rule = info(Op::Fma);
  rule.spelling = spelling(call);
  rule.operands = rule.operands.substr(0, floats.size());
  require_operands(rule, floats, call.operands, call.at);
  const auto typed = std::ranges::find_if(floats, [&](RowId row) { return !out_.is_open(row); });
  const Type type = typed == floats.end() ? Type::F32 : out_.type_of(*typed);
  if (is_float(type)) return type;
  sources_.fail(codes::unsupported_type, call.at,
                fmt::format("`{}` does not take {}", rule.spelling, name_of(type)),
                "convert it with `f32(...)` or `f64(...)`.");
}

/// An open literal for a call whose floats are all open, or nothing if an argument is not constant.
std::optional<RowId> Expander::maths_on_numbers(const Expr& call, const maths::Function& function,
                                                std::span<const RowId> rows, RowId droppable) {
  ComputedNumber number{.text = source_text(call)};
  const RowId end = out_.next_row();
  for (const Type type : {Type::F32, Type::F64}) {
    ComputedNumber::Width& width = type == Type::F32 ? number.as_f32 : number.as_f64;
    try {
      std::vector<RowId> copies;
      for (const RowId row : rows) {
        out_.settle(copies.emplace_back(out_.for_another_use(row)), type);
        out_.close(copies.back());
      }
      const std::optional<std::vector<u64>> arguments = out_.fold_all(copies);
      out_.truncate(end);
      if (!arguments) return std::nullopt;
      width.bits = maths::compute(function, type, arguments->front(), arguments->back());
    } catch (const Error&) {
      // `log(1e300)` is a mistake only if it becomes an `f32`.
      if (type == Type::F64 && number.as_f32.error) std::rethrow_exception(number.as_f32.error);
      width.error = std::current_exception();
      out_.truncate(end);
    }
    count_work(terms_of_computing(maths::rows_of(function, type)), call.at);
  }
  for (const RowId row : rows) out_.settle(row, number.as_f64.error ? Type::F32 : Type::F64);
  drop_constants(droppable);
  const ComputedNumber& kept = computed_numbers_.emplace_back(std::move(number));
  return out_.literal({.digits = kept.text, .computed = &kept}, call.at);
}

/// Drops the rows from `start` on, if that is a row and they are all arithmetic.
void Expander::drop_constants(RowId start) {
  if (start == no_row) return;
  const auto is_arithmetic = [](Op op) { return op == Op::Const || info(op).group == OpGroup::Arithmetic; };
  if (std::ranges::all_of(std::span(out_.program.rows.ops).subspan(start), is_arithmetic))
    out_.truncate(start);
}

}  // namespace lockstep::text
