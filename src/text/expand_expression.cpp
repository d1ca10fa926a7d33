// Expressions other than calls. Operands are expanded from left to right.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ir/codes.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {

RowId Expander::value(const Expr& expr) {
  const Nesting nesting(*this, expr.at);
  switch (expr.kind) {
    case ExprKind::Number: return out_.literal({expr.text, expr.is_negative}, expr.at);
    case ExprKind::Bool: return out_.constant(Type::Bool, expr.text == "true" ? 1 : 0, expr.at);
    case ExprKind::Name: return named_value(expr);
    case ExprKind::Member: return member(expr);
    case ExprKind::Index: return element(expr);
    case ExprKind::Operator: return apply_operator(expr);
    case ExprKind::Logical: return logical(expr);
    case ExprKind::List: refuse_as_value(expr, expr.operands.size());
    case ExprKind::String:
      sources_.fail(codes::type_mismatch, expr.at, "a text is no value",
                    "use a text only in `trap(\"...\")`.");
    case ExprKind::Call: break;
  }
  const Values results = call(expr);
  if (results.size() != 1) refuse_as_value(expr, results.size());
  return results[0];
}

Expander::Values Expander::values(const Expr& expr) {
  if (expr.kind == ExprKind::Call) {
    const Nesting nesting(*this, expr.at);
    return call(expr);
  }
  if (expr.kind == ExprKind::Name) {
    if (const auto* tuple = std::get_if<TupleBinding>(find(expr))) {
      out_.work += tuple->rows.size();
      return tuple->rows;
    }
  }
  if (expr.kind != ExprKind::List) return {value(expr)};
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

RowId Expander::apply_operator(const Expr& expr) {
  const RowId left = value(*expr.operands[0]);
  if (expr.operands.size() == 2) {
    const std::array operands = {left, value(*expr.operands[1])};
    require_operands(info(expr.op), operands, expr.operands, expr.at);
    return out_.emit(expr.op, operands, expr.at);
  }

  const Literal* const literal = out_.open_literal(left);
  if (expr.op == Op::Neg && literal != nullptr && literal->digits == "inf") {
    const Literal negated{literal->digits, !literal->is_negative};
    out_.truncate(left);
    return out_.literal(negated, expr.at);
  }
  if (expr.op == Op::Not && out_.type_of(left) != Type::Bool) {
    sources_.fail(codes::unsupported_type, expr.at,
                  fmt::format("`!` does not take {}", name_of(out_.type_of(left))),
                  "write `x == 0` to test for zero, or `~x` to flip the bits.");
  }
  return out_.emit(expr.op, {left}, expr.at);
}

/// Whether nobody can tell if it was evaluated. A load is not: the race checker would see it.
bool Expander::is_harmless(const Expr& expr) {
  ++out_.work;
  if (expr.kind == ExprKind::Index) return false;
  if (expr.kind == ExprKind::Call) {
    const OpInfo* const op = op_named(spelling(expr));
    if (user_function(expr) != nullptr || (op != nullptr && !op->is_pure)) return false;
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

RowId Expander::member(const Expr& expr) {
  const Expr& whole = *expr.operands[0];
  const OpInfo* const id =
      whole.kind == ExprKind::Name && find(whole) == nullptr ? op_named(spelling(whole)) : nullptr;
  if (id != nullptr && id->notation == Notation::Axis) {
    const std::size_t axis = std::string_view("xyz").find(expr.text);
    if (expr.text.size() == 1 && axis != std::string_view::npos) return out_.emit(id->op, {}, expr.at, axis);
    sources_.fail(codes::unknown_name, expr.at,
                  fmt::format("`{}` has no axis {}", id->spelling, in_quotes(expr.text)),
                  "write `.x`, `.y` or `.z`.");
  }

  const Values members = values(whole);
  for (const RowId member : members) out_.close(member);
  std::size_t number = 0;
  const char* const begin = &expr.text.front();
  const char* const end = begin + expr.text.size();
  const auto [stop, failure] = std::from_chars(begin, end, number);
  if (members.size() > 1 && stop == end && failure == std::errc() && number < members.size())
    return members[number];
  sources_.fail(codes::unknown_name, expr.at, "this has no member " + in_quotes(expr.text),
                members.size() > 1
                    ? fmt::format("write `.0` to `.{}`.", members.size() - 1)
                    : "only tuples and ids have members; if your name hides an id, write it as `::gid.x`.");
}

RowId Expander::element(const Expr& expr) {
  const SymbolId id = array(*expr.operands[0]).id;
  return out_.emit(Op::Load, {index(*expr.operands[1])}, expr.at, id);
}

RowId Expander::index(const Expr& expr) { return require(value(expr), expr, {Type::U32, "the index"}); }

SymbolId Expander::writable_array(const Expr& name) {
  const SymbolBinding found = array(name);
  if (!found.is_read_only) return found.id;
  sources_.fail(codes::write_to_read_only, name.at,
                sources_.quoted(name.name) + " is an `in` parameter, which cannot be written",
                "declare it `inout`.");
}

}  // namespace lockstep::text
