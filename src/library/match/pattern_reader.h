// Reads the parts of a pattern that stand for one character: itself, an escape or a class.
#pragma once

#include "library/match/characters.h"

namespace lockstep::match {

class PatternReader {
 public:
  /// Chooses the pattern's encoding, and passes a `bytes_flag`.
  PatternReader(const Pattern& pattern, Dialect dialect);

  /// Go reads as text the forms that other dialects give a meaning, where the own dialect refuses them.
  bool is_go() const { return dialect_ == Dialect::Go; }
  /// In Go's dialect, those of the nodes so far.
  std::vector<CharacterSet> take_sets() { return std::move(sets_); }

  std::size_t offset() const { return at_; }
  std::string_view rest() const { return text_.substr(at_); }
  bool is_done() const { return at_ == text_.size(); }
  bool sees(std::string_view start) const { return rest().starts_with(start); }
  bool take(std::string_view start);
  /// Takes the bytes at the start of the rest that are among these.
  std::string_view take_all(std::string_view bytes);
  std::string_view take_word();
  void move_to(std::size_t offset) { at_ = offset; }
  /// One that is too large becomes `unbounded - 1`.
  std::optional<u32> number(int base, std::size_t most_digits = max_pattern_bytes);
  std::string quoted_since(std::size_t start) const;

  [[noreturn]] void malformed(std::size_t offset, std::string message, std::string fix) const;
  [[noreturn]] void unsupported(std::size_t offset, std::string_view what, std::string fix) const;
  /// Refuses the text from `start` on, which RE2 reads as plain characters and other dialects as `meaning`.
  [[noreturn]] void refuse_look_alike(std::size_t start, std::string_view meaning, std::string fix) const;
  [[noreturn]] void refuse_reference(std::size_t start) const;
  /// Refuses the byte at this offset if it belongs to a UTF-8 character in a pattern that is read as bytes.
  void require_whole_character(std::size_t offset) const;

  /// The next character, whatever it is.
  Node literal(bool ignores_case);
  /// The next character, escape or class.
  Node character(bool ignores_case);
  Node dot(bool takes_newline);

 private:
  /// A single character, or a named class.
  using Member = std::variant<u32, CharacterSet>;

  Node node_of(const CharacterSet& set);
  u32 next_character();
  CharacterSet cased(const CharacterSet& set, bool ignores_case) const;
  CharacterSet named(const CharacterSet& set, bool is_negated, bool ignores_case) const;
  Member escape(bool ignores_case);
  void require_utf8(std::size_t start) const;
  u32 hex_escape(std::size_t start);
  CharacterSet unicode_escape(std::size_t start, bool ignores_case);
  std::optional<CharacterSet> posix_class(bool ignores_case);
  Member member(bool ignores_case);
  CharacterSet member_or_range(bool ignores_case);
  CharacterSet bracket(bool ignores_case);
  void refuse_set_operator();

  const Pattern& pattern_;
  Dialect dialect_;
  std::vector<CharacterSet> sets_;
  std::string_view text_;
  std::size_t at_ = 0;
  Encoding encoding_ = Encoding::Latin1;
  bool mixes_encodings_ = false;              ///< It has both UTF-8 characters and `\xHH`.
  std::optional<std::size_t> inner_bracket_;  ///< A `[` in an earlier class that a later `]` would close.
};

}  // namespace lockstep::match
