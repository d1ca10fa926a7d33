// The part of `ExpressionParser` that reads types and generic arguments, and tells angle brackets from
// comparisons and shifts.
#include <algorithm>

#include "support/text.h"
#include "text/codes.h"
#include "text/expression_parser.h"

namespace lockstep::text {
namespace {

constexpr std::size_t max_generic_tokens = 256;

std::optional<SymbolKind> access_named(std::string_view word) {
  if (word == "in") return SymbolKind::In;
  if (word == "inout") return SymbolKind::InOut;
  if (word == "out") return SymbolKind::Out;
  if (word == "scratch") return SymbolKind::Scratch;
  return std::nullopt;
}

}  // namespace

// Comparisons do not chain, so `a < ... > (` is a generic call unless something between them ends the first
// comparison.
bool ExpressionParser::starts_generic_arguments(Name callee) {
  const bool may_be_in_list = depth_ > 1 && !type_named(peek(1).text);
  const bool is_value = may_be_in_list && (names_a_value(callee) || previous_.is(info(Op::Lane).spelling));
  return angles_end_in_call(1, true, is_value);
}

/// Whether the tokens after this one close `angles` angle brackets, and a `(` follows the last.
bool ExpressionParser::angles_end_in_call(u32 angles, bool may_hold_types, bool ends_at_comma) {
  u32 brackets = 0;
  for (std::size_t i = 1; i < max_generic_tokens; ++i) {
    const Token& next = peek(i);
    if (next.kind == TokenKind::End || next.is(";") || next.is("{")) return false;
    if (next.is("(") || next.is("[")) {
      ++brackets;
    } else if (next.is(")") || next.is("]")) {
      if (brackets-- == 0) return false;
    } else if (brackets > 0) {
      continue;
    } else if (next.is("<")) {
      ++angles;
      const Token& before = peek(i - 1);
      if (before.kind != TokenKind::Name || names_a_value(before.name) || (i > 1 && peek(i - 2).is(".")))
        may_hold_types = false;
    } else if (next.is(">") || (next.is(">>") && may_hold_types && angles > 1)) {
      const Token& after = peek(i + 1);
      if (after.is("(") || (may_hold_types && (after.is(",") || after.is(">") || after.is(">>")))) {
        angles -= static_cast<u32>(next.text.size());
        if (angles == 0) return after.is("(");
      } else if (next.is(">")) {
        return false;
      }
    } else if (next.is("&&") || next.is("||") || (next.is(",") && angles == 1 && ends_at_comma)) {
      return false;
    }
  }
  return false;
}

/// Tells the `>>` of `f<vec<f32, 3>>(x)` from that of `f<g<N >> (1)>()>(x)`.
bool ExpressionParser::shift_closes_angles() {
  const Token& next = peek(1);
  if (next.is("(")) return !angles_end_in_call(angles_, false, false);
  return next.kind != TokenKind::Name && next.kind != TokenKind::Number && !next.is("-") && !next.is("~") &&
         !next.is("::");
}

/// Takes one `>`, which may be the start of a longer token.
bool ExpressionParser::accept_closing_angle() {
  if (token_.text.size() < 2 || token_.text[0] != '>') return accept(">");
  token_.text.remove_prefix(1);
  ++token_.at.column;
  return true;
}

void ExpressionParser::generic_arguments(Expr& call) {
  angle_list([&] {
    if (call.operands.size() == max_generic_tokens) refuse_list(">");
    attach(call, generic_argument());
  });
  call.generic_count = static_cast<u16>(call.operands.size());
}

void ExpressionParser::extents(TypeSyntax& type) {
  constexpr std::size_t most_inner_axes = 3;
  if (!token_.is("]") && !token_.is(",")) type.length = expression();
  std::vector<const Expr*> inner;
  while (token_.is(",")) {
    if (inner.size() == most_inner_axes) {
      sources_.fail(codes::wrong_count, token_.at, "an array has at most four axes",
                    "join two axes into one, or make the last ones a `vec` or `mat` element.");
    }
    take();
    if ((type.length == nullptr) != (token_.is("]") || token_.is(",")))
      unexpected(type.length == nullptr ? "`,` or `]`" : "an extent",
                 "give the extents of all axes, or of none.");
    inner.push_back(type.length == nullptr ? nullptr : expression());
  }
  expect("]");
  if (inner.empty()) return;
  std::pmr::polymorphic_allocator<const Expr*> allocator(&tree_.memory);
  type.inner_extents = {allocator.allocate(inner.size()), inner.size()};
  std::ranges::copy(inner, type.inner_extents.begin());
}

TypeSyntax ExpressionParser::type(bool may_be_inout) {
  TypeSyntax type;
  if (access_named(token_.text) && peek(1).kind == TokenKind::Name) type.access = access_named(take().text);
  while ((token_.is("strided") || token_.is("packed")) && peek(1).kind == TokenKind::Name)
    (take().is("packed") ? type.is_packed : type.is_strided) = true;
  if (token_.kind != TokenKind::Name)
    unexpected("a type", "write a type such as `u32`, or `u32[8]` for an array.");
  Expr& element = leaf(ExprKind::Name);
  if (token_.is("<")) generic_arguments(element);
  type.element = &element;
  if (token_.kind == TokenKind::Name && peek(1).is("[")) {
    constexpr std::array<std::string_view, 4> words = {"in", "inout", "out", "scratch"};
    sources_.fail(codes::bad_syntax, type.element->at,
                  in_quotes(type.element->text) + " is no kind of buffer",
                  suggest(type.element->text, words, "write `in`, `inout`, `out` or `scratch`."));
  }
  type.is_array = accept("[");
  if (type.is_array) extents(type);
  if (!type.is_array && (type.is_strided || type.is_packed))
    unexpected("`[`", "write `strided` and `packed` only before the elements of an array in memory.");
  if (type.access && !type.is_array && !(may_be_inout && type.access == SymbolKind::InOut)) {
    unexpected("`[`",
               may_be_inout
                   ? "write a value that the function changes as `inout T`, and any other as `T` alone."
                   : "write a buffer as `in T[]` or `out T[SIZE]`, and a scalar as its type alone.");
  }
  return type;
}

const Expr& ExpressionParser::kernel_choice() {
  constexpr std::string_view fix = "name a kernel as `name` or `name<u32, 4>`.";
  if (token_.kind != TokenKind::Name) unexpected("a kernel's name", fix);
  Expr& call = leaf(ExprKind::Call);
  if (token_.is("<")) generic_arguments(call);
  if (token_.kind != TokenKind::End) unexpected("nothing more", fix);
  return call;
}

}  // namespace lockstep::text
