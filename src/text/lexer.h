// Source text as tokens, and the spelling rules that the printer shares with the parser.
#pragma once

#include "text/sources.h"

namespace lockstep::text {

enum class TokenKind : u8 { End, Name, Number, String, Keyword, Punctuation };

/// As `==`, but without a call for the many words that differ at once or are one character.
constexpr bool is_same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a[0] == b[0] && (a.size() == 1 || a == b)));
}

struct Token {
  TokenKind kind = TokenKind::End;
  Name name = 0;          ///< What a name or a string spells, with escapes resolved.
  std::string_view text;  ///< As written.
  SourcePosition at;

  /// A name in backquotes keeps them in `text`, and so is never taken for a word of the language.
  bool is(std::string_view spelling) const { return is_same_word(text, spelling); }
};

/// Reads a file one token at a time, so that a mistake early in a huge file is reported at once.
class Lexer {
 public:
  Lexer(Sources& sources, u32 file);

  /// `End` at the end, and ever after.
  Token next();

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  SourcePosition position() const { return {file_, line_, static_cast<u32>(at_ - line_start_ + 1)}; }
  void advance();
  void skip_blanks();
  void skip_block_comment();
  void skip_number();
  Name read_quoted();
  char read_escape();
  std::size_t punctuation_length() const;
  [[noreturn]] void refuse_character() const;

  Sources& sources_;
  u32 file_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
  u32 line_ = 1;
};

/// In backquotes where it needs them.
std::string printed_name(std::string_view name);

/// `text` between two of `quote`, escaped so that it reads back as it is and cannot drive a terminal.
std::string quote(std::string_view text, char quote);

/// How tightly binary operators bind, loosest first.
enum class Precedence : u8 {
  None,
  Or,
  And,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Prefix,
  Atom
};

/// `None` unless this spells a binary operator.
Precedence precedence_of(std::string_view spelling);

}  // namespace lockstep::text
