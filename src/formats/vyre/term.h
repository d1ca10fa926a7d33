// Expressions in Lockstep's language, as text, each with the kind that Vyre's interpreter gives its value.
#pragma once

#include <string>

#include "text/lexer.h"

namespace lockstep::vyre {

using text::Precedence;

/// `F64` is a Float that was loaded with more precision. `Raw1` to `Raw16` are byte strings, zero-extended.
/// `Rest` is what `load_rest` gives. `Failed` stands after a trap, for the value that never comes.
enum class Kind : u8 { U32, I32, U64, Bool, F32, F64, Raw1, Raw2, Raw4, Raw8, Raw16, Rest, Failed };

constexpr bool is_whole(Kind kind) { return kind <= Kind::U64; }
constexpr bool is_real(Kind kind) { return kind == Kind::F32 || kind == Kind::F64; }

/// As Vyre calls it.
std::string_view name_of(Kind kind);
/// The Lockstep type that holds it.
Type type_of_kind(Kind kind);

struct Term {
  Kind kind = Kind::Failed;
  std::string text;
  Precedence precedence = Precedence::Atom;
  bool is_brief = false;  ///< A name or a literal, which may be repeated.
  bool is_bare = false;   ///< Made of numbers alone, so that it would take its type from a conversion.
  std::string_view high;  ///< The upper eight bytes of `Raw16`, as a name.
};

inline Term name_term(Kind kind, std::string_view name) {
  return {.kind = kind, .text = std::string(name), .is_brief = true};
}

Term number(u32 value);
Term retyped(Kind kind, Term term);

Term infix(Kind kind, Term&& left, std::string_view spelling, const Term& right);
inline Term infix(Kind kind, const Term& left, std::string_view spelling, const Term& right) {
  return infix(kind, Term(left), spelling, right);
}
Term prefix(char spelling, Term operand);
Term call(Kind kind, std::string_view function, const Term& first);
Term call(Kind kind, std::string_view function, std::initializer_list<Term> arguments);
Term select(const Term& condition, const Term& chosen, const Term& otherwise);

/// `T(term)`, where T holds `kind`.
Term converted(Kind kind, Term term);
Term reinterpreted(Kind kind, Term term);

/// Both conditions. An absent one always holds.
std::optional<Term> both(const std::optional<Term>& first, const std::optional<Term>& second);

}  // namespace lockstep::vyre
