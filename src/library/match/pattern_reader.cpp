#include "library/match/pattern_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "library/match/codes.h"
#include "library/match/narrowing.h"
#include "library/match/unicode_classes.h"
#include "support/text.h"
#include "support/utf8.h"

namespace lockstep::match {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t absent = std::string_view::npos;

bool is_ascii(char byte) { return static_cast<u8>(byte) < 0x80; }

// `ranges` has the lowest and the highest character of each.
CharacterSet characters_in(std::string_view ranges) {
  CharacterSet set;
  for (std::size_t i = 0; i < ranges.size(); i += 2) set.add(ranges[i], ranges[i + 1]);
  return set;
}

std::optional<CharacterSet> posix_characters(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 14> classes = {{
      {"alnum", "09AZaz"},
      {"alpha", "AZaz"},
      {"ascii", "\0\x7F"sv},
      {"blank", "\t\t  "},
      {"cntrl", "\0\x1F\x7F\x7F"sv},
      {"digit", "09"},
      {"graph", "!~"},
      {"lower", "az"},
      {"print", " ~"},
      {"punct", "!/:@[`{~"},
      {"space", "\t\r  "},
      {"upper", "AZ"},
      {"word", "09AZ__az"},
      {"xdigit", "09AFaf"},
  }};
  for (const auto& [known, ranges] : classes) {
    if (known == name) return characters_in(ranges);
  }
  return std::nullopt;
}

/// What a pattern's escapes say of its encoding.
struct Escapes {
  bool has_hex = false;        ///< `\xHH`
  bool has_high_byte = false;  ///< The same, beyond ASCII.
  bool has_unicode = false;    ///< `\p`, or `\x{...}` beyond a byte.
};

Escapes escapes_of(std::string_view text) {
  Escapes found;
  for (std::size_t at = text.find('\\'); at != absent && at + 1 < text.size(); at = text.find('\\', at + 2)) {
    const char letter = text[at + 1];
    if (letter == 'Q') at = std::min(text.find("\\E", at + 2), text.size());
    if (letter == 'p' || letter == 'P') found.has_unicode = true;
    if (letter != 'x') continue;
    const std::string_view rest = text.substr(at + 2);
    const std::string_view digits = rest.starts_with('{') ? rest.substr(1) : rest.substr(0, 2);
    u32 value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    (value > 0xFF ? found.has_unicode : found.has_hex) = true;
    if (value >= 0x80 && value <= 0xFF) found.has_high_byte = true;
  }
  return found;
}

}  // namespace

PatternReader::PatternReader(const Pattern& pattern, Dialect dialect)
    : pattern_(pattern), dialect_(dialect), text_(pattern.text) {
  if (is_go()) {
    if (!is_utf8(text_)) malformed(0, "the pattern is not UTF-8", "write it in UTF-8.");
    encoding_ = Encoding::Utf8;
    return;
  }
  if (!pattern.is_literal && take(bytes_flag)) {
    encoding_ = Encoding::Bytes;
    return;
  }
  const Escapes escapes = pattern.is_literal ? Escapes() : escapes_of(text_);
  if (escapes.has_unicode && !escapes.has_high_byte && is_utf8(text_)) {
    encoding_ = Encoding::Utf8;
  } else if (!std::ranges::all_of(text_, is_ascii) && is_utf8(text_)) {
    mixes_encodings_ = escapes.has_hex;
    if (!mixes_encodings_) encoding_ = Encoding::Utf8;
  }
}

bool PatternReader::take(std::string_view start) {
  if (!sees(start)) return false;
  at_ += start.size();
  return true;
}

std::string_view PatternReader::take_all(std::string_view bytes) {
  const std::string_view taken = rest().substr(0, rest().find_first_not_of(bytes));
  at_ += taken.size();
  return taken;
}

std::string_view PatternReader::take_word() {
  const std::size_t start = at_;
  while (!is_done() && side_of(text_[at_]) == Side::Word) ++at_;
  return text_.substr(start, at_ - start);
}

std::optional<u32> PatternReader::number(int base, std::size_t most_digits) {
  const std::string_view digits = text_.substr(at_, most_digits);
  u32 value = unbounded - 1;  // Stays if the number is too large.
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
  at_ += end - digits.data();
  return end == digits.data() ? std::nullopt : std::optional(std::min(value, unbounded - 1));
}

std::string PatternReader::quoted_since(std::size_t start) const {
  return in_quotes(text_.substr(start, at_ - start));
}

void PatternReader::malformed(std::size_t offset, std::string message, std::string fix) const {
  refuse(pattern_, offset, codes::malformed_pattern, std::move(message), std::move(fix));
}

void PatternReader::unsupported(std::size_t offset, std::string_view what, std::string fix) const {
  refuse(pattern_, offset, codes::unsupported_pattern, fmt::format("{} is not supported", what),
         std::move(fix));
}

void PatternReader::refuse_look_alike(std::size_t start, std::string_view meaning, std::string fix) const {
  malformed(start, fmt::format("{} is {} in some dialects, and text in others", quoted_since(start), meaning),
            std::move(fix));
}

void PatternReader::refuse_reference(std::size_t start) const {
  unsupported(start, "a back-reference", "repeat the group's pattern, or write `\\xHH` for a byte.");
}

void PatternReader::require_whole_character(std::size_t offset) const {
  if (!mixes_encodings_ || is_ascii(text_[offset])) return;
  while (is_continuation_byte(text_[offset])) --offset;
  malformed(
      offset, "a pattern with `\\xHH` is read as bytes, and this character has several",
      "write characters in place of each `\\xHH`, or write this one as its bytes, like `(?:\\xC3\\xA9)`.");
}

Node PatternReader::node_of(const CharacterSet& set) {
  if (!is_go()) return set.spelled(encoding_);
  sets_.push_back(set);
  return {.kind = Node::Kind::Bytes, .bytes = narrowed(set), .set = static_cast<u32>(sets_.size() - 1)};
}

u32 PatternReader::next_character() {
  const auto first = static_cast<u8>(text_[at_++]);
  if (encoding_ != Encoding::Utf8 || first < 0x80) return first;
  u32 character = first & (0x7FU >> std::countl_one(first));
  while (!is_done() && is_continuation_byte(text_[at_])) character = character << 6 | (text_[at_++] & 0x3FU);
  return character;
}

CharacterSet PatternReader::cased(const CharacterSet& set, bool ignores_case) const {
  return ignores_case ? set.in_all_cases(encoding_) : set;
}

// The other cases are added first, so that `(?i)[^a]` matches neither `a` nor `A`.
CharacterSet PatternReader::named(const CharacterSet& set, bool is_negated, bool ignores_case) const {
  return is_negated ? cased(set, ignores_case).complement(encoding_) : cased(set, ignores_case);
}

Node PatternReader::literal(bool ignores_case) {
  if (ignores_case) require_whole_character(at_);
  const u32 character = next_character();
  // Sets of 100,000 literals consist of little else, so these need no `CharacterSet`.
  if (character < 0x80 && !is_go() && (!ignores_case || encoding_ != Encoding::Utf8)) {
    Node node{.kind = Node::Kind::Bytes};
    node.bytes.set(character);
    constexpr u32 case_bit = 'a' ^ 'A';
    if (ignores_case && (character | case_bit) - 'a' < 26) node.bytes.set(character ^ case_bit);
    return node;
  }
  return node_of(cased({character, character}, ignores_case));
}

Node PatternReader::character(bool ignores_case) {
  if (sees("[")) return node_of(bracket(ignores_case));
  if (sees("]") && inner_bracket_ && !is_go()) {
    malformed(*inner_bracket_,
              "a class inside a class, as in `[a[bc]]`, `[[=a=]]` or `[[:<:]]`, is text in some dialects",
              "write one plain class, `\\b` for the edge of a word, or `\\[` for the character.");
  }
  if (!sees("\\")) return literal(ignores_case);
  const Member escaped = escape(ignores_case);
  if (ignores_case) require_whole_character(at_ - 1);
  const u32* single = std::get_if<u32>(&escaped);
  return node_of(single != nullptr ? cased({*single, *single}, ignores_case)
                                   : std::get<CharacterSet>(escaped));
}

Node PatternReader::dot(bool takes_newline) {
  return node_of((takes_newline ? CharacterSet() : CharacterSet('\n', '\n')).complement(encoding_));
}

PatternReader::Member PatternReader::escape(bool ignores_case) {
  const std::size_t start = at_++;
  if (is_done()) malformed(start, "the pattern ends in a backslash", "write `\\\\` for the character.");
  if (!is_ascii(text_[at_])) return next_character();
  const char letter = text_[at_++];
  if (const std::size_t i = "dwsDWS"sv.find(letter); i != absent)
    return named(characters_in(std::array{"09", "09AZ__az", "\t\n\f\r  "}[i % 3]), i >= 3, ignores_case);
  if (const std::size_t i = "abefnrtv"sv.find(letter); i != absent)
    return static_cast<u32>("\a\b\x1B\f\n\r\t\v"[i]);
  if (letter == '0') return number(8, 2).value_or(0);
  if (letter == 'x') return hex_escape(start);
  if (letter == 'p' || letter == 'P') return unicode_escape(start, ignores_case);
  if (is_go() && letter >= '1' && letter <= '7' && !is_done() && text_[at_] >= '0' && text_[at_] <= '7') {
    --at_;
    return number(8, 3).value_or(0);
  }
  if ("123456789gk"sv.find(letter) != absent) refuse_reference(start);
  if (letter != '_' && side_of(letter) == Side::Word) {
    unsupported(start, fmt::format("the escape {}", quoted_since(start)),
                "write the characters themselves, in a class if need be, or `\\\\` for a backslash.");
  }
  return static_cast<u32>(letter);
}

u32 PatternReader::hex_escape(std::size_t start) {
  const bool has_braces = take("{");
  const std::optional<u32> value = number(16, has_braces ? max_pattern_bytes : 2);
  if (!value || *value > last_code_point || (has_braces ? !take("}") : at_ != start + 4)) {
    malformed(
        start, fmt::format("{} is neither a byte nor a character", quoted_since(start)),
        "write two hexadecimal digits after `\\x`, a code point like `\\x{20AC}`, or the character itself.");
  }
  if (*value > 0xFF) require_utf8(start);
  return *value;
}

void PatternReader::require_utf8(std::size_t start) const {
  if (encoding_ == Encoding::Utf8) return;
  malformed(start, fmt::format("{} needs UTF-8, and this pattern is read as bytes", quoted_since(start)),
            "write characters in place of each byte from `\\x80` on, and leave out `(?-u)`.");
}

CharacterSet PatternReader::unicode_escape(std::size_t start, bool ignores_case) {
  const bool has_braces = take("{");
  const bool is_negated = (text_[start + 1] == 'P') != (has_braces && take("^"));
  const std::string_view name = has_braces ? rest().substr(0, rest().find('}')) : rest().substr(0, 1);
  at_ += name.size();
  const std::optional<CharacterSet> set = has_braces && !take("}") ? std::nullopt : unicode_class(name);
  if (!set) {
    malformed(start, fmt::format("there is no class {}", quoted_since(start)),
              "name a general category, like `\\pL` or `\\p{Lu}`, or a script, like `\\p{Greek}`.");
  }
  require_utf8(start);
  return named(*set, is_negated, ignores_case);
}

std::optional<CharacterSet> PatternReader::posix_class(bool ignores_case) {
  const std::size_t start = at_;
  if (!take("[:")) return std::nullopt;
  const bool is_negated = take("^");
  const std::string_view name = take_word();
  if (name.empty() || !take(":]")) {
    at_ = start;
    return std::nullopt;
  }
  const std::optional<CharacterSet> set = posix_characters(name);
  if (!set) {
    malformed(start, fmt::format("there is no class {}", quoted_since(start)),
              "use alnum, alpha, ascii, blank, cntrl, digit, graph, lower, print, punct, space, upper, word "
              "or xdigit.");
  }
  return named(*set, is_negated, ignores_case);
}

PatternReader::Member PatternReader::member(bool ignores_case) {
  if (std::optional<CharacterSet> set = posix_class(ignores_case)) return std::move(*set);
  if (sees("[") && !sees("[]") && !sees("[\\]")) inner_bracket_ = at_;
  Member found = sees("\\") ? escape(ignores_case) : Member(next_character());
  require_whole_character(at_ - 1);
  return found;
}

CharacterSet PatternReader::member_or_range(bool ignores_case) {
  const std::size_t start = at_;
  const Member first = member(ignores_case);
  if (const auto* set = std::get_if<CharacterSet>(&first)) return *set;
  const u32 low = std::get<u32>(first);
  if (sees("--[") || sees("--\\")) refuse_set_operator();
  if (sees("-]") || rest().size() < 2 || !take("-")) return {low, low};

  Member second = member(ignores_case);
  if (auto* set = std::get_if<CharacterSet>(&second)) {
    set->add(low, low);
    set->add('-', '-');
    return *set;
  }
  if (std::get<u32>(second) < low) {
    malformed(start, fmt::format("the range {} falls", quoted_since(start)),
              "put the smaller character first, or write `\\-` for a hyphen.");
  }
  return {low, std::get<u32>(second)};
}

// An operator needs an operand on each side, so `[a&&]` can only be text.
void PatternReader::refuse_set_operator() {
  const std::size_t start = at_;
  if (is_go() || !(sees("&&") || sees("--") || sees("~~")) || rest().substr(2).starts_with(']')) return;
  at_ += 2;
  refuse_look_alike(
      start, "an operation on classes",
      fmt::format("list the characters that you mean, or write `\\{}` for this one.", text_[start]));
}

CharacterSet PatternReader::bracket(bool ignores_case) {
  const std::size_t start = at_;
  if (!is_go() && posix_class(ignores_case)) {
    malformed(start, fmt::format("{} belongs inside a class", quoted_since(start)),
              fmt::format("write `[{}]`.", text_.substr(start, at_ - start)));
  }
  ++at_;
  const bool is_negated = take("^");
  CharacterSet set;
  do {
    if (is_done()) malformed(start, "this `[` is never closed", "add `]`, or write `\\[` for the character.");
    set.add(member_or_range(ignores_case));
    refuse_set_operator();
  } while (!take("]"));
  return named(set, is_negated, ignores_case);
}

}  // namespace lockstep::match
