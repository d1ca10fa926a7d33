#include "text/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "support/text.h"
#include "text/codes.h"

namespace lockstep::text {
namespace {

constexpr std::array<std::string_view, 16> keywords = {
    "break",  "const",  "continue", "else",   "false",  "fn",   "for", "if",
    "import", "kernel", "let",      "return", "shared", "true", "var", "while"};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool is_word(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_one_of(char c, std::string_view set) {
  // With a constant set, this unrolls into a test of a bit mask.
#pragma GCC unroll 16
  for (const char member : set) {
    if (member == c) return true;
  }
  return false;
}

/// For each first character, a bit for each length that a keyword with it has.
constexpr auto keyword_lengths = [] {
  std::array<u16, 256> lengths{};
  for (const std::string_view keyword : keywords)
    lengths[static_cast<u8>(keyword[0])] |= 1U << keyword.size();
  return lengths;
}();

bool is_keyword(std::string_view word) {
  if (word.size() >= 16 || (keyword_lengths[static_cast<u8>(word[0])] >> word.size() & 1) == 0) return false;
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return is_same_word(keyword, word); });
}

}  // namespace

Lexer::Lexer(Sources& sources, u32 file)
    : sources_(sources), file_(file), text_(*sources.files()[file].text) {}

Token Lexer::next() {
  skip_blanks();
  Token token{.at = position()};
  if (at_ == text_.size()) return token;

  const std::size_t start = at_;
  const char first = peek();
  if (is_letter(first)) {
    while (is_word(peek())) ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    token.kind = is_keyword(word) ? TokenKind::Keyword : TokenKind::Name;
    token.name = sources_.intern(word);
  } else if (is_digit(first)) {
    token.kind = TokenKind::Number;
    skip_number();
  } else if (first == '"' || first == '`') {
    token.kind = first == '"' ? TokenKind::String : TokenKind::Name;
    token.name = read_quoted();
  } else {
    token.kind = TokenKind::Punctuation;
    at_ += punctuation_length();
  }
  token.text = text_.substr(start, at_ - start);
  return token;
}

void Lexer::advance() {
  if (text_[at_++] != '\n') return;
  ++line_;
  line_start_ = at_;
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = peek();
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      advance();
    } else if (c == '/' && peek(1) == '/') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == '/' && peek(1) == '*') {
      skip_block_comment();
    } else if (c == '\xC2' && peek(1) == '\xA0') {
      at_ += 2;  // A no-break space, as in code copied from a web page.
    } else {
      return;
    }
  }
}

void Lexer::skip_block_comment() {
  const std::size_t end = text_.find("*/", at_ + 2);
  if (end == std::string_view::npos) {
    sources_.fail(codes::bad_character, position(), "this comment never ends", "close it with `*/`.");
  }
  while (at_ < end + 2) advance();
}

// Takes trailing letters too, so that `1u` is one bad number and not two tokens.
void Lexer::skip_number() {
  const bool is_hex = peek() == '0' && is_one_of(peek(1), "xX");
  // The number of a tuple's member ends at the next point, as in `pair.0.x`.
  bool has_point = at_ >= 2 && text_[at_ - 1] == '.' && text_[at_ - 2] != '.';
  while (true) {
    const char c = peek();
    if (is_one_of(c, is_hex ? "pP" : "eE") && is_one_of(peek(1), "+-")) {
      at_ += 2;
    } else if (is_word(c) || (c == '.' && peek(1) != '.' && !has_point)) {
      has_point = has_point || c == '.';
      ++at_;
    } else {
      return;
    }
  }
}

Name Lexer::read_quoted() {
  const SourcePosition start = position();
  const char quote = text_[at_++];
  std::string contents;
  while (peek() != quote) {
    if (at_ == text_.size() || peek() == '\n') {
      sources_.fail(codes::bad_character, start, "this quote is not closed on its line",
                    fmt::format("end it with {}, and write a line break as \\n.", quote));
    }
    contents += peek() == '\\' ? read_escape() : text_[at_++];
  }
  ++at_;
  return sources_.intern(contents);
}

char Lexer::read_escape() {
  constexpr std::string_view written = "nrt\\\"`";
  constexpr std::string_view meant = "\n\r\t\\\"`";
  if (const std::size_t found = written.find(peek(1)); found != std::string_view::npos) {
    at_ += 2;
    return meant[found];
  }
  const std::array digits = {peek(2), peek(3)};
  const char* const end = digits.data() + digits.size();
  u8 byte = 0;
  if (peek(1) != 'x' || std::from_chars(digits.data(), end, byte, 16).ptr != end) {
    sources_.fail(codes::bad_character, position(), "this is no escape",
                  R"(write \\ for a backslash; the others are \n, \r, \t, \", \` and \xHH.)");
  }
  at_ += 4;
  return static_cast<char>(byte);
}

std::size_t Lexer::punctuation_length() const {
  const char first = peek();
  const char second = peek(1);
  if (is_one_of(first, "(){}[],;~@")) return 1;
  if (first == second && is_one_of(first, "<>")) return peek(2) == '=' ? 3 : 2;
  if ((first == second && is_one_of(first, "&|.:")) || (first == '-' && second == '>')) return 2;
  if (is_one_of(first, "+-*/%&|^<>=!")) return second == '=' ? 2 : 1;
  if (is_one_of(first, ".:")) return 1;
  refuse_character();
}

void Lexer::refuse_character() const {
  const auto byte = static_cast<u8>(peek());
  std::string_view fix = "remove it, or put the name that holds it in backquotes.";
  if (byte == '#') fix = "start a comment with `//`, and bring in a file with `import \"file.lk\";`.";
  if (byte == '?') fix = "write `select(condition, a, b)`, which evaluates both, or use `if`.";
  if (byte == '\'') fix = "write a character as its number, and a text in double quotes.";
  if (byte >= 0x80) fix = "retype it in ASCII, or put the name that holds it in backquotes.";
  if (byte < ' ') fix = "give a kernel source, saved as UTF-8 text.";
  const bool is_visible = byte >= ' ' && byte < 0x7F;
  sources_.fail(codes::bad_character, position(),
                (is_visible ? in_quotes(text_.substr(at_, 1)) : fmt::format("the byte 0x{:02X}", byte)) +
                    " means nothing here",
                fix);
}

std::string printed_name(std::string_view name) {
  const bool is_plain =
      !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_word) && !is_keyword(name);
  return is_plain ? std::string(name) : quote(name, '`');
}

std::string quote(std::string_view text, char quote) {
  std::string escaped;
  for (const char c : text) {
    if (c == quote || c == '\\') escaped += '\\';
    escaped += c;
  }
  return quote + printable(escaped) + quote;
}

Precedence precedence_of(std::string_view spelling) {
  if (spelling.size() == 1) {
    const char c = spelling[0];
    if (c == '*' || c == '/' || c == '%' || c == '@') return Precedence::Product;
    if (c == '+' || c == '-') return Precedence::Sum;
    if (c == '&') return Precedence::BitAnd;
    if (c == '^') return Precedence::BitXor;
    if (c == '|') return Precedence::BitOr;
    return c == '<' || c == '>' ? Precedence::Comparison : Precedence::None;
  }
  if (spelling == "<<" || spelling == ">>") return Precedence::Shift;
  if (spelling == "==" || spelling == "!=" || spelling == "<=" || spelling == ">=")
    return Precedence::Comparison;
  if (spelling == "&&") return Precedence::And;
  return spelling == "||" ? Precedence::Or : Precedence::None;
}

}  // namespace lockstep::text
