#include "library/match/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "library/match/codes.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

using Kind = Node::Kind;
using namespace std::string_view_literals;

constexpr u32 deepest_group = 100;

// `ranges` has the lowest and the highest byte of each.
ByteSet bytes_in(std::string_view ranges) {
  ByteSet set;
  for (std::size_t i = 0; i < ranges.size(); i += 2) {
    for (u32 byte = static_cast<u8>(ranges[i]); byte <= static_cast<u8>(ranges[i + 1]); ++byte) set.set(byte);
  }
  return set;
}

std::optional<ByteSet> named_class(std::string_view name) {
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
    if (known == name) return bytes_in(ranges);
  }
  return std::nullopt;
}

ByteSet in_both_cases(const ByteSet& set) {
  static const ByteSet capitals = bytes_in("AZ");
  const ByteSet letters = (set | set >> ('a' - 'A')) & capitals;
  return set | letters | letters << ('a' - 'A');
}

ByteSet only(char byte) { return ByteSet().set(static_cast<u8>(byte)); }

template <class Holds>
Condition where(const Holds& holds) {
  constexpr std::array sides = {Side::FileEdge, Side::Newline, Side::Word, Side::Other};
  Condition condition = 0;
  for (const Side before : sides) {
    for (const Side after : sides) condition |= holds(before, after) ? context_of(before, after) : 0;
  }
  return condition;
}

// `edge` is the last side that counts: `FileEdge`, or `Newline` for lines.
Condition at_start(Side edge) {
  return where([edge](Side before, Side) { return before <= edge; });
}
Condition at_end(Side edge) {
  return where([edge](Side, Side after) { return after <= edge; });
}
Condition at_word_edge() {
  return where([](Side before, Side after) { return (before == Side::Word) != (after == Side::Word); });
}

Condition where_empty(const Node& node) {
  if (node.kind == Kind::Bytes) return 0;
  if (node.kind == Kind::Repeat && node.least == 0) return always;
  Condition condition = node.kind == Kind::Choice ? 0 : node.condition;
  for (const Node& child : node.children)
    condition = node.kind == Kind::Choice ? condition | where_empty(child) : condition & where_empty(child);
  return condition;
}

// `(?:.|\n){0,40}` is a common way to write a class, and would have twice the states.
void join_single_bytes(std::vector<Node>& branches) {
  const auto is_single = [](const Node& branch) {
    return branch.children.size() == 1 && branch.children.front().kind == Kind::Bytes;
  };
  const auto first = std::ranges::find_if(branches, is_single);
  if (first == branches.end()) return;
  for (const Node& branch : branches) {
    if (is_single(branch)) first->children.front().bytes |= branch.children.front().bytes;
  }
  branches.erase(std::remove_if(first + 1, branches.end(), is_single), branches.end());
}

class Parser {
 public:
  explicit Parser(const Pattern& pattern)
      : pattern_(pattern), text_(pattern.text), flags_{.ignores_case = pattern.ignores_case} {}

  Node parse() {
    if (pattern_.is_literal) return quoted(text_.size());
    Node root = choice(0);
    if (!is_done()) malformed(at_, "this `)` closes no group", "write `\\)` for the character.");
    return root;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_takes_newline = false;
    bool has_lines = true;
  };

  [[noreturn]] void malformed(std::size_t offset, std::string message, std::string fix) const {
    refuse(pattern_, offset, codes::malformed_pattern, std::move(message), std::move(fix));
  }
  [[noreturn]] void unsupported(std::size_t offset, std::string_view what, std::string fix) const {
    refuse(pattern_, offset, codes::unsupported_pattern, fmt::format("{} is not supported", what),
           std::move(fix));
  }

  bool is_done() const { return at_ == text_.size(); }
  bool sees(std::string_view start) const { return text_.substr(at_).starts_with(start); }
  bool take(std::string_view start) {
    if (!sees(start)) return false;
    at_ += start.size();
    return true;
  }
  std::string quoted_since(std::size_t start) const { return in_quotes(text_.substr(start, at_ - start)); }

  std::optional<u32> number(int base, std::size_t most_digits = max_pattern_bytes) {
    const std::string_view digits = text_.substr(at_, most_digits);
    u32 value = unbounded - 1;  // Stays if the number is too large.
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
    at_ += end - digits.data();
    return end == digits.data() ? std::nullopt : std::optional(std::min(value, unbounded - 1));
  }

  ByteSet cased(const ByteSet& set) const { return flags_.ignores_case ? in_both_cases(set) : set; }
  Node bytes(const ByteSet& set) const { return {.kind = Kind::Bytes, .bytes = cased(set)}; }
  static Node assertion(Condition condition) { return {.kind = Kind::Assertion, .condition = condition}; }

  Node quoted(std::size_t end) {
    Node all;
    all.children.reserve(end - at_);
    while (at_ < end) all.children.push_back(bytes(only(text_[at_++])));
    return all;
  }

  Node choice(u32 depth) {
    Node all{.kind = Kind::Choice};
    do all.children.push_back(sequence(depth));
    while (take("|"));
    join_single_bytes(all.children);
    return all.children.size() == 1 ? std::move(all.children.front()) : std::move(all);
  }

  Node sequence(u32 depth) {
    Node all{.offset = static_cast<u32>(at_)};
    while (!is_done() && !sees("|") && !sees(")")) {
      const std::size_t start = at_;
      if (repetition()) {
        malformed(start, fmt::format("{} has nothing to repeat", quoted_since(start)),
                  fmt::format("write `\\{}` for the character, or put what it repeats in `(?:...)`.",
                              text_[start]));
      }
      if (take("\\Q")) {
        // A repetition after it takes the last character alone.
        Node part = quoted(std::min(text_.find("\\E", at_), text_.size()));
        take("\\E");
        if (part.children.empty()) continue;
        std::ranges::move(part.children, std::back_inserter(all.children));
      } else if (std::optional<Node> part = atom(depth)) {
        all.children.push_back(std::move(*part));
      } else {
        continue;
      }
      if (std::optional<Node> repeat = repetition()) {
        if (sees("+")) unsupported(at_, "possessive repetition", "leave the `+` out.");
        take("?");  // Laziness changes no end, and a span is always the longest.
        repeat->children.push_back(std::move(all.children.back()));
        all.children.back() = std::move(*repeat);
      }
    }
    return all;
  }

  std::optional<Node> repetition() {
    const std::size_t start = at_;
    const auto repeat = [&](u32 least, u32 most) {
      return Node{.kind = Kind::Repeat, .least = least, .most = most, .offset = static_cast<u32>(start)};
    };
    if (take("*")) return repeat(0, unbounded);
    if (take("+")) return repeat(1, unbounded);
    if (take("?")) return repeat(0, 1);
    if (!take("{")) return std::nullopt;

    const std::optional<u32> least = number(10);
    const std::optional<u32> most = take(",") ? number(10) : least;
    if (!take("}") || (!least && !most)) {
      at_ = start;  // A plain brace.
      return std::nullopt;
    }
    if (!least) {
      malformed(start,
                fmt::format("{} is a repetition in some dialects, and text in others", quoted_since(start)),
                fmt::format("write `{{0,{}}}`, or `\\{{` for the character.", *most));
    }
    if (most && *most < *least)
      malformed(start, fmt::format("the bounds of {} fall", quoted_since(start)),
                "put the smaller one first.");
    return repeat(*least, most.value_or(unbounded));
  }

  // Empty for a group that only sets flags.
  std::optional<Node> atom(u32 depth) {
    const Side edge = flags_.has_lines ? Side::Newline : Side::FileEdge;
    if (sees("(")) return group(depth + 1);
    if (sees("[")) return bytes(bracket());
    if (take(".")) return bytes(flags_.dot_takes_newline ? ~ByteSet() : ~only('\n'));
    if (take("^")) return assertion(at_start(edge));
    if (take("$")) return assertion(at_end(edge));
    if (take("\\A")) return assertion(at_start(Side::FileEdge));
    if (take("\\z")) return assertion(at_end(Side::FileEdge));
    if (take("\\b")) return assertion(at_word_edge());
    if (take("\\B")) return assertion(static_cast<Condition>(~at_word_edge()));
    return bytes(sees("\\") ? escape() : only(text_[at_++]));
  }

  std::optional<Node> group(u32 depth) {
    const std::size_t start = at_++;
    if (depth > deepest_group) {
      refuse(pattern_, start, codes::pattern_too_large,
             fmt::format("groups nest more than {} deep", deepest_group),
             "leave out the groups that are not needed.");
    }
    const Flags outer = flags_;
    if (sees("?=") || sees("?!") || sees("?<=") || sees("?<!"))
      unsupported(start, "look-around", "match the neighbouring bytes too, or use `\\b`, `^` or `$`.");
    if (sees("?P=") || sees("?P>")) refuse_reference(start);
    if (take("?P<") || take("?<")) {
      group_name(">");
    } else if (take("?'")) {
      group_name("'");
    } else if (take("?")) {
      read_flags(start);
      if (take(")")) return std::nullopt;
      take(":");
    }
    Node inside = choice(depth);
    if (!take(")"))
      malformed(start, "this `(` is never closed", "add `)`, or write `\\(` for the character.");
    flags_ = outer;
    return inside;
  }

  void group_name(std::string_view closer) {
    const std::size_t start = at_;
    while (!is_done() && side_of(text_[at_]) == Side::Word) ++at_;
    if (at_ == start || !take(closer)) {
      malformed(start, "a group's name is malformed",
                fmt::format("write letters, digits and `_`, and then `{}`.", closer));
    }
  }

  void read_flags(std::size_t start) {
    for (bool value = true; !is_done() && !sees(":") && !sees(")");) {
      if (take("i")) {
        flags_.ignores_case = value;
      } else if (take("s")) {
        flags_.dot_takes_newline = value;
      } else if (take("m")) {
        flags_.has_lines = value;
      } else if (value && take("-")) {
        value = false;
      } else {
        ++at_;
        unsupported(start, quoted_since(start),
                    "use `(?:...)`, a named group, or the flags `i`, `s` and `m`.");
      }
    }
  }

  [[noreturn]] void refuse_reference(std::size_t start) const {
    unsupported(start, "a back-reference", "repeat the group's pattern, or write `\\xHH` for a byte.");
  }

  ByteSet escape() {
    const std::size_t start = at_++;
    if (is_done()) malformed(start, "the pattern ends in a backslash", "write `\\\\` for the character.");
    const char letter = text_[at_++];
    if (const std::size_t i = "dwsDWS"sv.find(letter); i != std::string_view::npos) {
      const ByteSet set = *named_class(std::array{"digit", "word", "space"}[i % 3]);
      return i < 3 ? set : ~set;
    }
    if (const std::size_t i = "abefnrtv"sv.find(letter); i != std::string_view::npos)
      return only("\a\b\x1B\f\n\r\t\v"[i]);
    if (letter == '0') return only(static_cast<char>(number(8, 2).value_or(0)));
    if (letter == 'x') return hex_byte(start);
    if ("123456789gk"sv.find(letter) != std::string_view::npos) refuse_reference(start);
    if (letter != '_' && side_of(letter) == Side::Word) {
      unsupported(start, fmt::format("the escape {}", quoted_since(start)),
                  "write the bytes as a class or as `\\xHH`, or `\\\\` for a backslash.");
    }
    return only(letter);
  }

  ByteSet hex_byte(std::size_t start) {
    const bool has_braces = take("{");
    const std::optional<u32> value = number(16, has_braces ? max_pattern_bytes : 2);
    if (!value || *value > 0xFF || (has_braces ? !take("}") : at_ != start + 4)) {
      malformed(start, fmt::format("{} is not a byte", quoted_since(start)),
                "write two hexadecimal digits after `\\x`, for each byte of a longer character.");
    }
    return only(static_cast<char>(*value));
  }

  std::optional<ByteSet> posix_class() {
    const std::size_t start = at_;
    if (!take("[:")) return std::nullopt;
    const bool is_negated = take("^");
    const std::size_t name = at_;
    while (!is_done() && side_of(text_[at_]) == Side::Word) ++at_;
    const std::optional<ByteSet> set = named_class(text_.substr(name, at_ - name));
    if (at_ == name || !take(":]")) {
      at_ = start;
      return std::nullopt;
    }
    if (!set) {
      malformed(
          start, fmt::format("there is no class {}", quoted_since(start)),
          "use alnum, alpha, ascii, blank, cntrl, digit, graph, lower, print, punct, space, upper, word "
          "or xdigit.");
    }
    return is_negated ? ~cased(*set) : *set;
  }

  ByteSet member() {
    if (const std::optional<ByteSet> set = posix_class()) return *set;
    return sees("\\") ? escape() : only(text_[at_++]);
  }

  ByteSet bracket() {
    const std::size_t start = at_;
    if (posix_class()) {
      malformed(start, fmt::format("{} belongs inside a class", quoted_since(start)),
                fmt::format("write `[{}]`.", text_.substr(start, at_ - start)));
    }
    ++at_;
    const bool is_negated = take("^");
    ByteSet set;
    do {
      if (is_done())
        malformed(start, "this `[` is never closed", "add `]`, or write `\\[` for the character.");
      set |= member_or_range();
    } while (!take("]"));
    return is_negated ? ~cased(set) : set;
  }

  ByteSet member_or_range() {
    const std::size_t start = at_;
    const ByteSet low = member();
    if (low.count() != 1 || sees("-]") || at_ + 1 >= text_.size() || !take("-")) return low;
    const ByteSet high = member();
    if (high.count() != 1) return low | only('-') | high;
    ByteSet range;
    for (u32 byte = 0; byte < range.size() && (range & high).none(); ++byte)
      range[byte] = range.any() || low[byte];
    if ((range & high).none()) {
      malformed(start, fmt::format("the range {} falls", quoted_since(start)),
                "put the smaller byte first, or write `\\-` for the character.");
    }
    return range;
  }

  const Pattern& pattern_;
  std::string_view text_;
  std::size_t at_ = 0;
  Flags flags_;
};

}  // namespace

Side side_of(u8 byte) {
  static const ByteSet word = *named_class("word");
  if (word[byte]) return Side::Word;
  return byte == '\n' ? Side::Newline : Side::Other;
}

void refuse(const Pattern& pattern, std::size_t offset, const ErrorCode& code, std::string message,
            std::string fix) {
  throw Error(code, std::move(message), std::move(fix),
              {pattern.file, pattern.line, static_cast<u32>(offset + 1), pattern.text});
}

Node parse_pattern(const Pattern& pattern) {
  if (pattern.text.size() > max_pattern_bytes) {
    refuse(pattern, 0, codes::pattern_too_large,
           fmt::format("a pattern has {} bytes, and the limit is {}", pattern.text.size(), max_pattern_bytes),
           "search for a part of it, or give each alternative a line of its own.");
  }
  Node root = Parser(pattern).parse();
  if (where_empty(root) != 0) {
    const auto branch = std::ranges::find_if(root.children, where_empty);
    refuse(pattern, root.kind == Kind::Choice ? branch->offset : 0, codes::empty_match,
           "the pattern matches the empty string",
           "make it take at least one byte, as with `+` in place of `*`.");
  }
  return root;
}

}  // namespace lockstep::match
