// Expressions other than calls. Operands are expanded from left to right.
#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {

Value Expander::value(const Expr& expr) {
  const Nesting nesting(*this, expr.at);
  switch (expr.kind) {
    case ExprKind::Number: return out_.literal({expr.text, expr.is_negative}, expr.at);
    case ExprKind::Bool: return out_.constant(Type::Bool, expr.text == "true" ? 1 : 0, expr.at);
    case ExprKind::Name: return named_value(expr);
    case ExprKind::Member:
    case ExprKind::Index: return read(locate(expr), expr, expr.at);
    case ExprKind::Operator: return apply_operator(expr);
    case ExprKind::Product: return matrix_product(expr);
    case ExprKind::Logical: return logical(expr);
    case ExprKind::Array: return array_value(expr);
    case ExprKind::Tuple: refuse_as_value(expr, expr.operands.size());
    case ExprKind::Field:
      sources_.fail(codes::bad_syntax, expr.at, "only the fields of a record are given by name",
                    "remove the name and its `:`, and pass the arguments in order.");
    case ExprKind::String:
      sources_.fail(codes::type_mismatch, expr.at, "a text is no value",
                    "use a text only in `trap`, or as the format of `print` or `assert`.");
    case ExprKind::Call: break;
  }
  const Values results = call(expr);
  if (results.size() != 1) refuse_as_value(expr, results.size());
  return results[0];
}

RowId Expander::scalar(const Expr& expr) {
  const Value result = value(expr);
  if (!result.is_scalar()) refuse_as_scalar(expr, *result.layout);
  return result.first;
}

void Expander::refuse_as_scalar(const Expr& expr, const Layout& layout) const {
  sources_.fail(codes::type_mismatch, expr.at,
                fmt::format("this is {}, where one scalar is needed", layouts_.name(layout)),
                scalar_fix(layout, &expr));
}

Expander::Values Expander::values(const Expr& expr) {
  if (expr.kind == ExprKind::Call) {
    const Nesting nesting(*this, expr.at);
    return call(expr);
  }
  if (expr.kind == ExprKind::Name) {
    if (const auto* tuple = std::get_if<TupleBinding>(find(expr))) {
      out_.work += tuple->members.size();
      return tuple->members;
    }
  }
  if (expr.kind != ExprKind::Tuple) return {value(expr)};
  Values members;
  members.reserve(expr.operands.size());
  for (const Expr* member : expr.operands) members.push_back(value(*member));
  return members;
}

void Expander::refuse_as_value(const Expr& expr, std::size_t count) const {
  if (count == 0) {
    sources_.fail(codes::type_mismatch, expr.at, sources_.quoted(expr.name) + " gives no value",
                  "call it as a statement of its own.");
  }
  sources_.fail(codes::type_mismatch, expr.at,
                fmt::format("this is a tuple of {}, where one value is needed", count),
                "take it apart with `let (a, b) = ...;`, or pick a member, as in `pair.0`.");
}

Value Expander::apply_operator(const Expr& expr) {
  std::array<Value, 2> operands;
  const std::size_t count = expr.operands.size();
  for (std::size_t i = 0; i < count; ++i) operands[i] = value(*expr.operands[i]);
  if (expr.op == Op::Neg && operands[0].is_scalar() && operands[0].first + 1 == out_.next_row()) {
    const Literal* const literal = out_.open_literal(operands[0].first);
    if (literal != nullptr && literal->digits == "inf") {
      const Literal negated{literal->digits, !literal->is_negative};
      out_.truncate(operands[0].first);
      return out_.literal(negated, expr.at);
    }
  }
  return apply(info(expr.op), std::span(operands).first(count), expr.operands, expr.at);
}

/// An op on scalars, or on each element of arrays.
Value Expander::apply(const OpInfo& op, std::span<Value> operands, Exprs exprs, SourcePosition at) {
  const auto on_scalars = [&](std::span<const RowId> rows) {
    if (op.op == Op::Not && out_.type_of(rows[0]) != Type::Bool) {
      sources_.fail(codes::unsupported_type, at,
                    fmt::format("`!` does not take {}", name_of(out_.type_of(rows[0]))),
                    "write `x == 0` to test for zero, or `~x` to flip the bits.");
    }
    require_operands(op, rows, exprs, at);
    return out_.emit(op.op, rows, at);
  };
  if (std::ranges::all_of(operands, &Value::is_scalar)) {
    std::array<RowId, 3> rows{};
    std::ranges::transform(operands, rows.begin(), &Value::first);
    return on_scalars(std::span(rows).first(operands.size()));
  }

  // These two move their operands and never look at them, so they take records too.
  const auto record = std::ranges::find_if(operands, [&](Value one) { return !layout_of(one).is_uniform(); });
  if (record == operands.end() || (op.op != Op::Select && op.op != Op::Shuffle) ||
      record->layout->has_references)
    return elementwise(operands, op.spelling, at, on_scalars);
  const Layout& layout = *record->layout;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (op.operands[i] == 'T') {
      conform(operands[i], exprs[i], exprs[i]->at, target_of(layout, "this operand", false));
    } else if (!operands[i].is_scalar()) {
      refuse_as_scalar(*exprs[i], *operands[i].layout);
    }
  }
  return map_parts(layout, operands, at, on_scalars);
}

/// Whether nobody can tell if it was evaluated. A load is not: the race checker would see it.
bool Expander::is_harmless(const Expr& expr) {
  ++out_.work;
  if (expr.kind == ExprKind::Index) return false;
  if (expr.kind == ExprKind::Call) {
    const OpInfo* const op = op_named(spelling(expr));
    if (function_argument(expr) != nullptr || user_function(expr) != nullptr) return false;
    if (op != nullptr && !op->is_pure) return false;
    if (spelling(expr) == info(Op::LoadWide).spelling) return false;
  }
  for (const Expr* operand : expr.operands) {
    if (!is_harmless(*operand)) return false;
  }
  return true;
}

RowId Expander::logical(const Expr& expr) {
  const RowId left = condition(*expr.operands[0]);
  const Expr& right = *expr.operands[1];
  const Checks checks = out_.checks_if(out_.known_truth(left) != (expr.op == Op::Or));
  const auto expand_right = [&] { return out_.with_checks(checks, [&] { return condition(right); }); };
  if (is_static_ || is_harmless(right)) return out_.emit(expr.op, {left, expand_right()}, expr.at);

  const SymbolId result = temporary(expr.op == Op::And ? "both" : "either", left, expr.at);
  out_.emit(Op::If, {expr.op == Op::And ? left : out_.emit(Op::Not, {left}, expr.at)}, expr.at);
  out_.emit(Op::Set, {expand_right()}, expr.at, result);
  out_.emit(Op::End, {}, expr.at);
  return out_.emit(Op::Get, {}, expr.at, result);
}

SymbolId Expander::temporary(std::string_view name, RowId initial, SourcePosition at) {
  const SymbolId id = add_symbol({sources_.intern(name), at}, SymbolKind::Variable, out_.type_of(initial));
  out_.emit(Op::Declare, {initial}, at, id);
  return id;
}

/// For rows that the source does not spell out, and that are therefore no constant expressions.
AddRow Expander::row_adder(SourcePosition at) {
  return [this, at](const Row& row) {
    ++out_.work;
    const RowId id = out_.with_checks(Checks::Off, [&] {
      if (row.op == Op::Const) return out_.constant(row.type, row.immediate, at);
      return out_.emit(row.op, std::span(row.operands).first(row.operand_count()), at, row.immediate,
                       row.type);
    });
    out_.mark(id, mark::named);
    return id;
  };
}

}  // namespace lockstep::text
