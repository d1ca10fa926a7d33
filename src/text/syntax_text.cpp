#include "text/syntax_text.h"

#include <fmt/core.h>

#include "text/lexer.h"

namespace lockstep::text {
namespace {

Precedence precedence(const Expr& expr) {
  if (expr.kind == ExprKind::Product) return Precedence::Product;
  if (expr.kind != ExprKind::Operator && expr.kind != ExprKind::Logical) return Precedence::Atom;
  return expr.operands.size() == 1 ? Precedence::Prefix : precedence_of(expr.text);
}

std::string listed(std::span<const Expr* const> items) {
  std::string text;
  for (const Expr* item : items) text += (text.empty() ? "" : ", ") + source_text(*item);
  return text;
}

/// `operand_text` gives the text of the operand with that index.
template <class OperandText>
std::string operator_text(const Expr& expr, OperandText operand_text) {
  const auto operand = [&](std::size_t index, bool is_last) {
    const Precedence inner = precedence(*expr.operands[index]);
    const bool needs_brackets = inner < precedence(expr) || (inner == precedence(expr) && is_last);
    return needs_brackets ? "(" + operand_text(index) + ")" : operand_text(index);
  };
  if (expr.operands.size() == 1) return std::string(expr.text) + operand(0, true);
  return fmt::format("{} {} {}", operand(0, false), expr.text, operand(1, true));
}

bool converts_by_operands(const Expr& expr, Type type, Quotients quotients) {
  if (expr.kind != ExprKind::Operator) return false;
  if (expr.op == Op::Div) return quotients == Quotients::ByOperands;
  if (expr.op == Op::Shl) return is_integer(type);
  return expr.op == Op::Add || expr.op == Op::Sub || expr.op == Op::Mul || expr.op == Op::Neg;
}

}  // namespace

std::string source_text(const Expr& expr) {
  std::string word =
      fmt::format("{}{}{}", expr.is_builtin ? "::" : "", expr.is_negative ? "-" : "", expr.text);
  if (!expr.generics().empty()) word += fmt::format("<{}>", listed(expr.generics()));
  const auto whole = [&] {
    const std::string text = source_text(*expr.operands[0]);
    return precedence(*expr.operands[0]) == Precedence::Atom ? text : "(" + text + ")";
  };
  switch (expr.kind) {
    case ExprKind::Number:
    case ExprKind::Bool:
    case ExprKind::String:
    case ExprKind::Name: break;
    case ExprKind::Member: return fmt::format("{}.{}", whole(), expr.text);
    case ExprKind::Index: return fmt::format("{}[{}]", whole(), listed(expr.operands.subspan(1)));
    case ExprKind::Call: return fmt::format("{}({})", word, listed(expr.arguments()));
    case ExprKind::Field: return fmt::format("{}: {}", word, source_text(*expr.operands[0]));
    case ExprKind::Operator:
    case ExprKind::Product:
    case ExprKind::Logical:
      return operator_text(expr, [&](std::size_t index) { return source_text(*expr.operands[index]); });
    case ExprKind::Tuple: return fmt::format("({})", listed(expr.operands));
    case ExprKind::Array: return fmt::format("[{}]", listed(expr.operands));
  }
  return word;
}

std::string converted_text(const Expr& expr, Type type, Quotients quotients) {
  if (!converts_by_operands(expr, type, quotients))
    return fmt::format("{}({})", name_of(type), source_text(expr));
  return operator_text(expr, [&](std::size_t index) {
    const Expr& operand = *expr.operands[index];
    const bool stays = operand.kind == ExprKind::Number || (expr.op == Op::Shl && index == 1);
    return stays ? source_text(operand) : converted_text(operand, type, quotients);
  });
}

}  // namespace lockstep::text
