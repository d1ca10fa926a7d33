#include "formats/vyre/term.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "text/literal.h"

namespace lockstep::vyre {
namespace {

void bracket(Term& term, Precedence least) {
  if (term.precedence < least) term.text.insert(0, 1, '(').push_back(')');
}

Term with_own_type(Term term) {
  if (!term.is_bare) return term;
  term = call(term.kind, name_of(type_of_kind(term.kind)), term);
  term.is_bare = false;
  return term;
}

bool is_bitwise(Precedence precedence) {
  return precedence >= Precedence::BitOr && precedence <= Precedence::Shift;
}

/// Also where the grammar needs none, but few readers know that it does not.
bool needs_brackets(Precedence inner, Precedence outer) {
  return inner < outer || (is_bitwise(outer) && inner != outer && inner < Precedence::Prefix) ||
         (outer == Precedence::Comparison && (inner == outer || is_bitwise(inner)));
}

/// Whether it names no value, but only functions and types. The scan ends at the first value, which is mostly
/// near.
bool may_be_constant(std::string_view text) {
  constexpr std::array<std::string_view, 4> literals = {"true", "false", "inf", "nan"};
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  while (!text.empty() && text[0] != '`') {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word));
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
    if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0) continue;
    const bool is_called = text.starts_with('(') || text.starts_with('<') || text.starts_with('>');
    if (word == "wrapping" || (!is_called && std::ranges::count(literals, word) == 0)) return false;
  }
  return text.empty();
}

/// Vyre's arithmetic wraps on constants too.
bool needs_wrapping(Kind kind, const Term& left, Precedence own, const Term& right) {
  const bool may_wrap = own == Precedence::Sum || own == Precedence::Product || own == Precedence::Shift;
  return may_wrap && !is_real(kind) && may_be_constant(right.text) && may_be_constant(left.text);
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array names = {"U32", "I32", "U64", "Bool", "Float", "Float"};
  return kind <= Kind::F64 ? names[static_cast<u8>(kind)] : "raw bytes";
}

Type type_of_kind(Kind kind) {
  using enum Type;
  constexpr std::array types = {U32, I32, U64, Bool, F32, F64, U32, U32, U32, U64, U64, U64, U32};
  return types[static_cast<u8>(kind)];
}

Term number(u32 value) {
  return {.kind = Kind::U32, .text = text::literal_text(Type::U32, value), .is_brief = true, .is_bare = true};
}

Term retyped(Kind kind, Term term) {
  term.kind = kind;
  return term;
}

Term infix(Kind kind, Term&& left, std::string_view spelling, const Term& right) {
  const Precedence own = text::precedence_of(spelling);
  const bool wraps = needs_wrapping(kind, left, own, right);
  if (needs_brackets(left.precedence, own)) bracket(left, Precedence::Atom);
  const bool brackets_right = right.precedence == own || needs_brackets(right.precedence, own);
  left.text += ' ';
  for (const char letter : spelling) left.text += letter;
  left.text += ' ';
  if (brackets_right) left.text += '(';
  left.text += right.text;
  if (brackets_right) left.text += ')';
  const bool is_bare = kind != Kind::Bool && left.is_bare && (right.is_bare || own == Precedence::Shift);
  Term result{.kind = kind, .text = std::move(left.text), .precedence = own, .is_bare = is_bare};
  if (wraps) return call(kind, "wrapping", result);
  return result;
}

Term prefix(char spelling, Term operand) {
  bracket(operand, Precedence::Atom);
  return {.kind = operand.kind,
          .text = std::move(operand.text.insert(0, 1, spelling)),
          .precedence = Precedence::Prefix,
          .is_bare = operand.is_bare};
}

Term call(Kind kind, std::string_view function, const Term& first) {
  Term result{.kind = kind, .is_bare = first.is_bare && kind != Kind::Bool};
  result.text.reserve(function.size() + first.text.size() + 2);
  result.text.append(function).append(1, '(').append(first.text).push_back(')');
  return result;
}

Term call(Kind kind, std::string_view function, std::initializer_list<Term> arguments) {
  Term result = call(kind, function, *arguments.begin());
  for (const Term& argument : std::span(arguments).subspan(1)) {
    result.text.back() = ',';
    result.text.append(1, ' ').append(argument.text).push_back(')');
  }
  return result;
}

Term select(const Term& condition, const Term& chosen, const Term& otherwise) {
  // `a < b, c > (d)` would be read as a generic call.
  const auto arm = [](Term term) {
    if (term.kind == Kind::Bool) bracket(term, Precedence::Prefix);
    return term;
  };
  Term result = call(chosen.kind, "select", {condition, arm(chosen), arm(otherwise)});
  result.is_bare = chosen.is_bare && otherwise.is_bare;
  return result;
}

Term converted(Kind kind, Term term) {
  if (type_of_kind(kind) == type_of_kind(term.kind)) return retyped(kind, std::move(term));
  return call(kind, name_of(type_of_kind(kind)), with_own_type(std::move(term)));
}

Term reinterpreted(Kind kind, Term term) {
  const std::string function = std::string("bitcast<").append(name_of(type_of_kind(kind))) + ">";
  return call(kind, function, with_own_type(std::move(term)));
}

std::optional<Term> both(const std::optional<Term>& first, const std::optional<Term>& second) {
  if (!first || !second) return first ? first : second;
  return infix(Kind::Bool, *first, "&&", *second);
}

}  // namespace lockstep::vyre
