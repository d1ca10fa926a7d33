#include "text/expression_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

constexpr u32 max_height = limits::expression_depth + depth_allowance;

std::optional<Op> operator_op(std::string_view spelling, Notation notation) {
  for (const OpInfo& op : op_table()) {
    if (op.notation == notation && is_same_word(op.spelling, spelling)) return op.op;
  }
  return std::nullopt;
}

}  // namespace

const Token& ExpressionParser::peek(std::size_t ahead) {
  while (ahead_.size() < ahead) ahead_.push_back(lexer_.next());
  return ahead == 0 ? token_ : ahead_[ahead - 1];
}

Token ExpressionParser::take() {
  previous_ = token_;
  if (ahead_.empty()) {
    token_ = lexer_.next();
  } else {
    token_ = ahead_.front();
    ahead_.pop_front();
  }
  return previous_;
}

bool ExpressionParser::accept(std::string_view spelling) {
  if (!token_.is(spelling)) return false;
  take();
  return true;
}

void ExpressionParser::expect(std::string_view spelling, std::string_view fix) {
  if (accept(spelling)) return;
  const std::string wanted = in_quotes(spelling);
  if (token_.is("as"))
    unexpected(wanted, fmt::format("convert by calling the type, as in `{}(x)`.",
                                   type_named(peek(1).text) ? peek(1).text : "u64"));
  if (token_.is("and") || token_.is("or"))
    unexpected(wanted, token_.is("and") ? "write `&&`." : "write `||`.");
  if (spelling == ";" && token_.is("{") && previous_.kind == TokenKind::Name && peek(2).is(":"))
    unexpected(wanted, "put a record's fields in round brackets, as in `Body(mass: 1, id: 2)`.");
  if (spelling == ";" && token_.at.line > previous_.at.line) {
    SourcePosition end = previous_.at;
    end.column += static_cast<u32>(previous_.text.size());
    sources_.fail(codes::bad_syntax, end, "this statement has no `;`", "add `;` at its end.");
  }
  const bool starts_value =
      token_.kind == TokenKind::Name || token_.kind == TokenKind::Number || token_.is("(");
  if (fix.empty() && starts_value && spelling != "(")
    unexpected(wanted, fmt::format("put an operator before it, or {} if the expression ends there.", wanted));
  unexpected(wanted, fix.empty() ? fmt::format("add {} before it.", wanted) : std::string(fix));
}

Token ExpressionParser::expect_name(std::string_view what) {
  if (token_.kind == TokenKind::Name) return take();
  unexpected(what, token_.kind == TokenKind::Keyword
                       ? "this word is reserved: choose another, or put it in backquotes."
                       : "write a name here.");
}

void ExpressionParser::unexpected(std::string_view wanted, std::string_view fix) const {
  // The end of a file has no line to show, but the token before it has.
  const bool is_end = token_.kind == TokenKind::End;
  sources_.fail(codes::bad_syntax, is_end && previous_.at.line != 0 ? previous_.at : token_.at,
                fmt::format("expected {}, but found {}", wanted, is_end ? "the end" : in_quotes(token_.text)),
                fix);
}

void ExpressionParser::refuse_list(std::string_view closer) const {
  unexpected(fmt::format("`,` or `{}`", closer),
             fmt::format("put commas between the items, and `{}` after the last.", closer));
}

void ExpressionParser::refuse_depth(SourcePosition at) const {
  sources_.fail(codes::expression_too_deep, at,
                fmt::format("this expression is more than {} deep", limits::expression_depth),
                "give some of its parts names with `let`.");
}

void ExpressionParser::refuse_operand() const {
  std::string_view fix = "write a number, a name, a call or an expression in brackets here.";
  if (token_.kind == TokenKind::Keyword) fix = "this word is reserved: as a name, put it in backquotes.";
  if (token_.is("if"))
    fix =
        "`if` gives no value: write `select(condition, a, b)`, which evaluates both, or set a `var` in each "
        "arm.";
  if (token_.is("+") && previous_.is("+")) fix = "write `x += 1;` as a statement of its own.";
  if (token_.is("*") && previous_.is("*"))
    fix = "for floats, write `pow(x, y)`; for integers, multiply, as in `(x * x * x)`.";
  if (previous_.is("-") && (token_.is(";") || token_.is("]")))
    fix = "write the value to subtract; for `x--`, write `x -= 1;` as a statement of its own.";
  if (token_.is("&")) fix = "there are no pointers: pass the element itself, as in `atomic_add(a[i], 1)`.";
  if (token_.is(".")) fix = "write a digit before the point, as in `0.5`.";
  if (token_.is("=") && previous_.is("..")) fix = "ranges are half open: write `a..(b) + 1`.";
  if (token_.is("=") && previous_.is("@")) fix = "write `a = a @ b;`.";
  unexpected("a value", fix);
}

void ExpressionParser::note_value(Name name) {
  if (name >= declaration_with_value_.size()) declaration_with_value_.resize(name + 1);
  declaration_with_value_[name] = declarations_;
}

bool ExpressionParser::names_a_value(Name name) const {
  return (name < declaration_with_value_.size() && declaration_with_value_[name] == declarations_) ||
         constant_names_.contains(name);
}

std::optional<Op> ExpressionParser::infix_op(std::string_view spelling) {
  return operator_op(spelling, Notation::Infix);
}

Expr& ExpressionParser::node(ExprKind kind, SourcePosition at) {
  ++tree_.expressions;
  Expr& expr = *std::pmr::polymorphic_allocator<>(&tree_.memory).new_object<Expr>();
  expr.kind = kind;
  expr.at = at;
  return expr;
}

Expr& ExpressionParser::leaf(ExprKind kind) {
  Expr& expr = node(kind, token_.at);
  expr.name = token_.name;
  expr.text = token_.text;
  take();
  return expr;
}

void ExpressionParser::attach(Expr& parent, const Expr* operand) {
  // There is room for two, or for the next power of two.
  const std::size_t count = parent.operands.size();
  const Expr** list = parent.operands.data();
  if (count != 1 && (count & (count - 1)) == 0) {
    list = std::pmr::polymorphic_allocator<const Expr*>(&tree_.memory).allocate(count == 0 ? 2 : 2 * count);
    std::ranges::copy(parent.operands, list);
  }
  list[count] = operand;
  parent.operands = {list, count + 1};
  parent.height = std::max(parent.height, static_cast<u16>(operand->height + 1));
  if (parent.height > max_height) refuse_depth(parent.at);
}

const Expr* ExpressionParser::expression(Precedence loosest) {
  if (++depth_ > max_height) refuse_depth(token_.at);
  const std::size_t outer_operators = operators_.size();
  const u32 outer_angles = std::exchange(angles_, loosest == Precedence::Or ? 0 : angles_);
  operands_.push_back(prefixed());
  for (Precedence next = precedence_of(token_.text); next >= loosest; next = precedence_of(token_.text)) {
    if (angles_ > 1 && token_.is(">>") && shift_closes_angles()) break;
    while (operators_.size() > outer_operators && precedence_of(operators_.back()->text) >= next) {
      if (next == Precedence::Comparison && precedence_of(operators_.back()->text) == next) {
        sources_.fail(
            codes::bad_syntax, token_.at, "comparisons cannot be chained",
            "join them with `&&`, as in `a < b && b < c`; to compare two conditions, put each in brackets.");
      }
      reduce();
    }
    const bool is_logical = next < Precedence::Comparison;
    Expr& infix = leaf(is_logical ? ExprKind::Logical : ExprKind::Operator);
    if (is_same_word(infix.text, "@")) {
      infix.kind = ExprKind::Product;
    } else {
      infix.op = *infix_op(is_logical ? infix.text.substr(1) : infix.text);
    }
    operators_.push_back(&infix);
    operands_.push_back(prefixed());
  }
  while (operators_.size() > outer_operators) reduce();
  const Expr* const result = operands_.back();
  operands_.pop_back();
  angles_ = outer_angles;
  --depth_;
  return result;
}

void ExpressionParser::reduce() {
  Expr& infix = *operators_.back();
  operators_.pop_back();
  attach(infix, operands_[operands_.size() - 2]);
  attach(infix, operands_.back());
  operands_.pop_back();
  operands_.back() = &infix;
}

const Expr* ExpressionParser::prefixed() {
  const std::size_t outer_operators = operators_.size();
  while (token_.is("!") || token_.is("~") || (token_.is("-") && peek(1).kind != TokenKind::Number)) {
    if (operators_.size() - outer_operators > max_height) refuse_depth(token_.at);
    if (token_.is("-") && peek(1).is("-") && peek(1).text.data() == token_.text.data() + 1 &&
        peek(2).kind == TokenKind::Name) {
      sources_.fail(codes::bad_syntax, token_.at, "there is no `--`",
                    "write `x -= 1;` as a statement of its own.");
    }
    Expr& prefix = leaf(ExprKind::Operator);
    prefix.op = *operator_op(prefix.text, Notation::Prefix);
    operators_.push_back(&prefix);
  }
  const Expr* result = primary();
  while (token_.is(".") || token_.is("[")) result = token_.is(".") ? member(result) : indexed(result);
  for (; operators_.size() > outer_operators; operators_.pop_back()) {
    attach(*operators_.back(), result);
    result = operators_.back();
  }
  return result;
}

const Expr* ExpressionParser::member(const Expr* whole) {
  take();
  if (token_.kind != TokenKind::Name && token_.kind != TokenKind::Number) {
    unexpected("a field, an axis or the number of a tuple's member",
               "write it as in `particle.mass`, `gid.x` or `pair.0`.");
  }
  if (peek(1).is("(")) {
    const std::string call =
        fmt::format("{}({}{})", token_.text, source_text(*whole), peek(2).is(")") ? "" : ", ...");
    sources_.fail(codes::bad_syntax, token_.at, "there are no methods",
                  fmt::format("call it as a function: {}.", in_quotes(call)));
  }
  Expr& result = leaf(ExprKind::Member);
  result.at = whole->at;
  attach(result, whole);
  return &result;
}

const Expr* ExpressionParser::indexed(const Expr* whole) {
  take();
  Expr& element = node(ExprKind::Index, whole->at);
  attach(element, whole);
  do {
    attach(element, expression());
  } while (accept(","));
  expect("]");
  return &element;
}

const Expr* ExpressionParser::primary() {
  if (token_.kind == TokenKind::Name || token_.is("::")) return named();
  if (token_.kind == TokenKind::Number) return &leaf(ExprKind::Number);
  if (token_.kind == TokenKind::String) return &leaf(ExprKind::String);
  if (token_.is("true") || token_.is("false")) return &leaf(ExprKind::Bool);
  if (token_.is("(")) return bracketed();
  if (token_.is("[")) return elements();
  if (!token_.is("-")) refuse_operand();

  const SourcePosition sign = take().at;
  Expr& number = leaf(ExprKind::Number);
  number.at = sign;
  number.is_negative = true;
  return &number;
}

const Expr* ExpressionParser::bracketed() {
  const SourcePosition at = take().at;
  const Expr* const first = expression();
  if (!accept(",")) {
    expect(")");
    const bool has_operand =
        token_.kind == TokenKind::Name || token_.kind == TokenKind::Number || token_.is("(");
    if (has_operand && first->kind == ExprKind::Name && type_named(first->text)) {
      sources_.fail(codes::bad_syntax, at, "there are no casts in brackets",
                    fmt::format("convert by calling the type, as in `{}(x)`.", first->text));
    }
    return first;
  }
  Expr& tuple = node(ExprKind::Tuple, at);
  attach(tuple, first);
  list(")", [&] { attach(tuple, expression()); });
  return &tuple;
}

const Expr* ExpressionParser::named() {
  const bool is_builtin = accept("::");
  if (token_.kind != TokenKind::Name) unexpected("a built-in name", "write it as in `::lane`.");
  Expr& name = leaf(ExprKind::Name);
  name.is_builtin = is_builtin;
  // Between angle brackets there is no comparison.
  if (token_.is("<") && (angles_ > 0 || starts_generic_arguments(name.name))) generic_arguments(name);
  if (accept("(")) {
    name.kind = ExprKind::Call;
    list(")", [&] { attach(name, argument()); });
  }
  return &name;
}

const Expr* ExpressionParser::argument() {
  const Expr* const first = expression();
  if (first->kind != ExprKind::Name) return first;
  if (token_.is("="))
    unexpected("`,` or `)`", "to give a record's field, write `:` in place of `=`; to compare, write `==`.");
  if (!accept(":")) return first;
  Expr& field = node(ExprKind::Field, first->at);
  field.name = first->name;
  field.text = first->text;
  attach(field, expression());
  return &field;
}

const Expr* ExpressionParser::elements() {
  Expr& array = node(ExprKind::Array, token_.at);
  expect("[", "list the elements in square brackets, as in `[1, 2, 3]`.");
  list("]", [&] { attach(array, expression()); });
  return &array;
}

}  // namespace lockstep::text
