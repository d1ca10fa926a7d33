#include "library/datalog/front/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "support/byte_order_mark.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

namespace fs = std::filesystem;

constexpr u32 deepest_include = 32;
constexpr u32 most_includes = 10'000;
constexpr std::array<std::string_view, 16> directives = {
    ".decl",     ".type", ".input",  ".output",  ".printsize", ".limitsize", ".comp",        ".init",
    ".override", ".plan", ".pragma", ".functor", ".include",   ".once",      ".symbol_type", ".number_type"};
constexpr std::array<std::string_view, 5> long_marks = {":-", "<:", "<=", ">=", "!="};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         letter == '?';
}
bool continues_name(char letter) { return starts_name(letter) || is_digit(letter); }

struct Reading {
  Sources& sources;
  const SourceOptions& options;
  std::vector<Token> tokens;
  std::set<fs::path> read_once;
  u32 includes = 0;
};

class Lexer {
 public:
  Lexer(Reading& reading, u32 number, u32 depth)
      : reading_(reading), number_(number), depth_(depth), text_(reading.sources.text(number)) {}

  void run() {
    for (Token token = next(); token.form != Token::Form::End; token = next()) {
      const bool is_mark = token.form == Token::Form::Mark;
      if (is_mark && token.text == ".include") {
        include(next());
      } else if (is_mark && token.text == ".once") {
        std::error_code ignored;
        const fs::path file = fs::weakly_canonical(reading_.sources.locate(token.place).file, ignored);
        if (!reading_.read_once.insert(file).second) return;
      } else {
        reading_.tokens.push_back(token);
      }
    }
  }

 private:
  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  Place here() const { return {number_, static_cast<u32>(next_)}; }
  [[noreturn]] void fail(Place place, std::string message, std::string fix) const {
    reading_.sources.fail(codes::datalog_syntax, place, std::move(message), std::move(fix));
  }

  std::size_t end_of(std::size_t from, bool (*belongs)(char)) const {
    while (belongs(at(from))) ++from;
    return from;
  }

  void include(const Token& name) {
    const Sources& sources = reading_.sources;
    if (name.form != Token::Form::String)
      fail(name.place, "`.include` has no file name", "put one in double quotes.");
    if (!reading_.options.may_include)
      sources.fail(codes::datalog_unsupported, name.place, "this program may not include files",
                   "paste the file in.");
    if (depth_ == deepest_include || ++reading_.includes > most_includes) {
      sources.fail(codes::datalog_limit, name.place, "files include each other too deeply or too often",
                   "start a file that is included twice with `.once`.");
    }
    std::vector<std::string> folders = reading_.options.include_folders;
    folders.insert(folders.begin(), fs::path(sources.locate(name.place).file).parent_path());
    for (const std::string& folder : folders) {
      const std::string path = fs::path(folder) / unescaped(name.text);
      if (std::error_code ignored; !fs::is_regular_file(path, ignored)) continue;
      SourceOptions options = reading_.options;
      options.file_name = path;
      std::string text = preprocess(without_byte_order_mark(read_file(path), path), options);
      return Lexer(reading_, reading_.sources.add(path, std::move(text)), depth_ + 1).run();
    }
    sources.fail(codes::datalog_unknown_name, name.place,
                 fmt::format("there is no file {}", in_quotes(name.text)),
                 "check the path, or name its folder with `-I`.");
  }

  /// The preprocessor leaves `# 12 "file"` or `#line 12 "file"`, and pragmas.
  void skip_line_marker() {
    const std::string_view line = text_.substr(next_, text_.find('\n', next_) - next_);
    const std::size_t digits = line.find_first_not_of(' ', line.starts_with("#line") ? 5 : 1);
    const std::size_t open = line.find('"');
    const std::size_t close = line.rfind('"');
    u32 number = 0;
    if (open < close && std::from_chars(&line[digits], &line[open], number).ec == std::errc()) {
      reading_.sources.renumber(here(), std::string(line.substr(open + 1, close - open - 1)), number);
    } else if (!line.starts_with("#pragma")) {
      fail(here(), "`#` starts no comment, and no preprocessor has read this line",
           "start a comment with `//`.");
    }
    next_ += line.size();
  }

  void skip_blanks() {
    while (next_ < text_.size()) {
      const std::string_view rest = text_.substr(next_);
      if (std::string_view(" \t\r\n\f\v").find(rest[0]) != std::string_view::npos) {
        ++next_;
      } else if (rest.starts_with("//")) {
        next_ += std::min(rest.find_first_of("\r\n"), rest.size());
      } else if (rest.starts_with("/*")) {
        const std::size_t end = rest.find("*/", 2);
        if (end == std::string_view::npos) fail(here(), "this comment never ends", "close it with `*/`.");
        next_ += end + 2;
      } else if (rest[0] == '#') {
        skip_line_marker();
      } else {
        return;
      }
    }
  }

  Token take(Token::Form form, std::size_t end) {
    const Token token{form, text_.substr(next_, end - next_), here()};
    next_ = end;
    return token;
  }

  Token number() {
    const bool has_base = at(next_) == '0' && (at(next_ + 1) == 'x' || at(next_ + 1) == 'b');
    std::size_t end = end_of(next_, has_base ? continues_name : is_digit);
    if (has_base && at(end - 1) == 'u') --end;
    if (!has_base && at(end) == '.' && is_digit(at(end + 1))) {
      end = end_of(end + 1, is_digit);
      const std::size_t exponent = end + (at(end + 1) == '-' || at(end + 1) == '+' ? 2 : 1);
      if ((at(end) == 'e' || at(end) == 'E') && is_digit(at(exponent))) end = end_of(exponent, is_digit);
      return take(Token::Form::Float, end);
    }
    const Token token = take(at(end) == 'u' ? Token::Form::Unsigned : Token::Form::Integer, end);
    if (token.form == Token::Form::Unsigned) ++next_;
    return token;
  }

  Token string() {
    std::size_t end = next_ + 1;
    while (end < text_.size() && text_[end] != '"' && text_[end] != '\n') end += text_[end] == '\\' ? 2 : 1;
    if (at(end) != '"') fail(here(), "this string does not end on its line", "close it with `\"`.");
    Token token = take(Token::Form::String, end + 1);
    token.text = token.text.substr(1, token.text.size() - 2);
    return token;
  }

  Token next() {
    skip_blanks();
    if (next_ == text_.size()) return take(Token::Form::End, next_);
    const std::string_view rest = text_.substr(next_);
    if (is_digit(rest[0])) return number();
    if (rest[0] == '"') return string();
    if (rest.starts_with("choice-domain")) return take(Token::Form::Mark, next_ + 13);
    if (starts_name(rest[0])) {
      std::size_t end = end_of(next_, continues_name);
      while (at(end) == '.' && starts_name(at(end + 1))) end = end_of(end + 1, continues_name);
      return take(Token::Form::Name, end);
    }
    if (rest[0] == '.') {
      const std::string_view word = rest.substr(0, end_of(next_ + 1, continues_name) - next_);
      if (std::ranges::count(directives, word) != 0) return take(Token::Form::Mark, next_ + word.size());
    }
    if (std::ranges::count(long_marks, rest.substr(0, 2)) != 0) return take(Token::Form::Mark, next_ + 2);
    if (std::string_view("()[]{},;:.!=<>+-*/%^|$@").find(rest[0]) != std::string_view::npos)
      return take(Token::Form::Mark, next_ + 1);
    const std::string_view character = rest.substr(0, end_of(next_ + 1, is_continuation_byte) - next_);
    fail(here(), fmt::format("{} has no meaning here", in_quotes(character)),
         "write symbols in straight double quotes, and bit operators as words such as `band`.");
  }

  Reading& reading_;
  u32 number_;
  u32 depth_;
  std::string_view text_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<Token> read_tokens(Sources& sources, u32 text, const SourceOptions& options) {
  Reading reading{sources, options, {}, {}};
  Lexer(reading, text, 0).run();
  const Token last = reading.tokens.empty() ? Token{.place = {text, 0}} : reading.tokens.back();
  reading.tokens.push_back(
      {.place = {last.place.text, static_cast<u32>(last.place.offset + last.text.size())}});
  return std::move(reading.tokens);
}

std::string unescaped(std::string_view text) {
  constexpr std::string_view escapes = "\"'\\abfnrtv";
  constexpr std::string_view meanings = "\"'\\\a\b\f\n\r\t\v";
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_escape = text[at] == '\\' && at + 1 < text.size();
    const std::size_t escape = may_escape ? escapes.find(text[at + 1]) : std::string_view::npos;
    plain += escape == std::string_view::npos ? text[at] : meanings[escape];
    if (escape != std::string_view::npos) ++at;
  }
  return plain;
}

}  // namespace lockstep::datalog
