#include "library/match/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "library/match/codes.h"
#include "library/match/expression.h"
#include "library/match/pattern_reader.h"

namespace lockstep::match {
namespace {

using Kind = Node::Kind;

constexpr u32 deepest_group = 100;

template <class Holds>
Node assertion(const Holds& holds) {
  Node node{.kind = Kind::Assertion, .condition = 0};
  for (const Side before : {Side::FileEdge, Side::Newline, Side::Word, Side::Other}) {
    for (const Side after : {Side::FileEdge, Side::Newline, Side::Word, Side::Other, Side::Crlf})
      node.condition |= holds(before, after) ? context_of(before, after) : 0;
  }
  return node;
}

bool is_edge(Side side, bool of_lines) {
  return side == Side::FileEdge || (of_lines && (side == Side::Newline || side == Side::Crlf));
}
Node at_start(bool of_lines) {
  return assertion([=](Side before, Side) { return is_edge(before, of_lines); });
}
Node at_end(bool of_lines, bool before_crlf) {
  return assertion(
      [=](Side, Side after) { return is_edge(after, of_lines) && (before_crlf || after != Side::Crlf); });
}
Node at_word_edge(bool is_wanted) {
  return assertion([=](Side before, Side after) {
    return ((before == Side::Word) != (after == Side::Word)) == is_wanted;
  });
}

Condition where_empty(const Node& node) {
  if (node.kind == Kind::Bytes) return 0;
  if (node.kind == Kind::Repeat && node.least == 0) return always;
  Condition condition = node.kind == Kind::Choice ? 0 : node.condition;
  for (const Node& child : node.children)
    condition = node.kind == Kind::Choice ? condition | where_empty(child) : condition & where_empty(child);
  return condition;
}

// `(?:.|\n){0,40}` is a common way to write a class, and would have twice the states. Where the order of
// alternatives matters, only neighbours are joined.
void join_single_bytes(Node& node, bool keeps_order) {
  for (Node& child : node.children) join_single_bytes(child, keeps_order);
  if (node.kind != Kind::Choice) return;
  std::vector<Node> branches;
  std::optional<std::size_t> joined;
  for (Node& branch : node.children) {
    const bool is_single = branch.children.size() == 1 && branch.children.front().kind == Kind::Bytes;
    if (is_single && joined) {
      branches[*joined].children.front().bytes |= branch.children.front().bytes;
      continue;
    }
    if (is_single) joined = branches.size();
    if (!is_single && keeps_order) joined.reset();
    branches.push_back(std::move(branch));
  }
  node = branches.size() == 1 ? std::move(branches.front())
                              : Node{.kind = Kind::Choice, .children = std::move(branches)};
}

// Which match comes first then depends on how an engine leaves a loop that has made no progress.
void refuse_empty_loops(const Pattern& pattern, const Node& node) {
  for (const Node& child : node.children) refuse_empty_loops(pattern, child);
  if (node.kind != Kind::Repeat || node.most != unbounded || where_empty(node.children.front()) == 0) return;
  refuse(
      pattern, node.offset, codes::unsupported_pattern,
      "this repeats what may be empty, and with a lazy repetition dialects differ on such a pattern's spans",
      "make the repeated part take at least one character, as with `(?:a+)*` for `(?:a*)*`.");
}

class Parser : PatternReader {
 public:
  Parser(const Pattern& pattern, Dialect dialect)
      : PatternReader(pattern, dialect),
        pattern_(pattern),
        flags_{.ignores_case = pattern.ignores_case, .has_lines = !is_go()} {
    if (pattern.text.size() <= max_pattern_bytes) return;
    refuse(pattern, 0, codes::pattern_too_large,
           fmt::format("a pattern has {} bytes, and the limit is {}", pattern.text.size(), max_pattern_bytes),
           "search for a part of it, or give each alternative a line of its own.");
  }

  Node parse_literal() {
    Node all;
    all.children.reserve(rest().size());
    while (!is_done()) append(all, literal(flags_.ignores_case));
    return all;
  }

  Expression parse_expression() {
    Node root = choice(0);
    if (!is_done()) malformed(offset(), "this `)` closes no group", "write `\\)` for the character.");
    return {std::move(root), take_sets(), groups_};
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_takes_newline = false;
    bool has_lines = true;
    bool is_spaced = false;
    bool swaps_laziness = false;
  };

  // Passes comments, and with the flag `x` white space.
  void skip_ignored() {
    for (;;) {
      if (flags_.is_spaced) take_all(" \t\n\v\f\r");
      const bool is_line_comment = flags_.is_spaced && sees("#");
      if (!is_line_comment && !sees("(?#")) return;
      const std::size_t length = rest().find(is_line_comment ? '\n' : ')');
      if (length == std::string_view::npos && !is_line_comment)
        malformed(offset(), "this comment is never closed", "add `)`.");
      move_to(offset() + (length == std::string_view::npos ? rest().size() : length + 1));
    }
  }

  Node choice(u32 depth) {
    Node all{.kind = Kind::Choice};
    do all.children.push_back(sequence(depth));
    while (take("|"));
    return all.children.size() == 1 ? std::move(all.children.front()) : std::move(all);
  }

  Node sequence(u32 depth) {
    Node all{.offset = static_cast<u32>(offset())};
    for (skip_ignored(); !is_done() && !sees("|") && !sees(")"); skip_ignored()) {
      const std::size_t start = offset();
      if (repetition()) {
        malformed(start, fmt::format("{} has nothing to repeat", quoted_since(start)),
                  fmt::format("write `\\{}` for the character, or put what it repeats in `(?:...)`.",
                              pattern_.text[start]));
      }
      const bool is_quoted = take("\\Q");
      std::optional<Node> part = is_quoted ? last_of_quoted(all) : atom(depth);
      const std::size_t end = offset();
      if (is_quoted) take("\\E");
      if (!part) continue;
      skip_ignored();
      if (std::optional<Node> repeat = repetition()) {
        require_whole_character(end - 1);
        skip_ignored();
        if (sees("+")) unsupported(offset(), "possessive repetition", "leave the `+` out.");
        repeat->is_lazy = take("?") != flags_.swaps_laziness;
        repeat->children.push_back(std::move(*part));
        part = std::move(repeat);
      }
      append(all, std::move(*part));
    }
    return all;
  }

  // A repetition after `\Q...\E` takes the last character alone, so the others join the sequence here.
  std::optional<Node> last_of_quoted(Node& sequence) {
    std::optional<Node> last;
    while (!is_done() && !sees("\\E")) {
      if (last) append(sequence, std::move(*last));
      last = literal(flags_.ignores_case);
    }
    return last;
  }

  std::optional<Node> repetition() {
    const std::size_t start = offset();
    const auto repeat = [&](u32 least, u32 most) {
      return Node{.kind = Kind::Repeat, .least = least, .most = most, .offset = static_cast<u32>(start)};
    };
    if (take("*")) return repeat(0, unbounded);
    if (take("+")) return repeat(1, unbounded);
    if (take("?")) return repeat(0, 1);
    if (!take("{")) return std::nullopt;

    bool is_tidy = true;
    const auto bound = [&] {
      is_tidy &= take_all(" \t").empty();
      const std::size_t first_digit = offset();
      const std::optional<u32> value = number(10);
      is_tidy &= offset() - first_digit < 2 || pattern_.text[first_digit] != '0';
      is_tidy &= take_all(" \t").empty();
      return value;
    };
    const std::optional<u32> least = bound();
    const std::optional<u32> most = take(",") ? bound() : least;
    if (!take("}") || (!least && !most) || (is_go() && (!least || !is_tidy))) {
      move_to(start);  // A plain brace.
      return std::nullopt;
    }
    if (!least || !is_tidy) {
      const std::string rest = most == least ? "" : most ? fmt::format(",{}", *most) : ",";
      refuse_look_alike(
          start, "a repetition",
          fmt::format("write `{{{}{}}}`, or `\\{{` for the character.", least.value_or(0), rest));
    }
    if (most && *most < *least)
      malformed(start, fmt::format("the bounds of {} fall", quoted_since(start)),
                "put the smaller one first.");
    return repeat(*least, most.value_or(unbounded));
  }

  // Empty for a group that only sets flags.
  std::optional<Node> atom(u32 depth) {
    if (!is_go()) refuse_foreign_word_edge();
    if (sees("(")) return group(depth + 1);
    if (take(".")) return dot(flags_.dot_takes_newline);
    if (take("^")) return at_start(flags_.has_lines);
    if (take("$")) return at_end(flags_.has_lines, !is_go());
    if (take("\\A")) return at_start(false);
    if (take("\\z")) return at_end(false, false);
    if (sees("\\Z"))
      unsupported(offset(), "the escape `\\Z`",
                  "write `\\z` for the end of the file, or `\\n?\\z` to allow a last line feed.");
    if (take("\\b")) return at_word_edge(true);
    if (take("\\B")) return at_word_edge(false);
    return character(flags_.ignores_case);
  }

  void refuse_foreign_word_edge() {
    const std::size_t start = offset();
    if (take("\\<") || take("\\>")) {
      refuse_look_alike(start, "the edge of a word",
                        fmt::format("write `\\b` for the edge, or `{}` alone for the character.",
                                    pattern_.text[start + 1]));
    }
    if ((take("\\b{") || take("\\B{")) && !take_all("abcdefghijklmnopqrstuvwxyz-").empty() && take("}"))
      refuse_look_alike(start, "a kind of edge", "write `\\b` alone, or `\\{` for the character.");
    move_to(start);
  }

  std::optional<Node> group(u32 depth) {
    const std::size_t start = offset();
    take("(");
    if (depth > deepest_group) {
      refuse(pattern_, start, codes::pattern_too_large,
             fmt::format("groups nest more than {} deep", deepest_group),
             "leave out the groups that are not needed.");
    }
    const Flags outer = flags_;
    if (sees("?=") || sees("?!") || sees("?<=") || sees("?<!"))
      unsupported(start, "look-around", "match the neighbouring bytes too, or use `\\b`, `^` or `$`.");
    if (sees("?P=") || sees("?P>")) refuse_reference(start);
    bool captures = is_go();
    if (take("?P<") || take("?<")) {
      group_name(">");
    } else if (take("?'")) {
      group_name("'");
    } else if (take("?")) {
      read_flags(start);
      if (take(")")) return std::nullopt;
      take(":");
      captures = false;
    }
    const u32 number = captures ? ++groups_ : 0;
    Node inside = choice(depth);
    if (!take(")"))
      malformed(start, "this `(` is never closed", "add `)`, or write `\\(` for the character.");
    flags_ = outer;
    if (!captures) return inside;
    Node captured{.kind = Kind::Repeat, .least = 1, .most = 1, .group = number};
    captured.children.push_back(std::move(inside));
    return captured;
  }

  void group_name(std::string_view closer) {
    const std::size_t start = offset();
    if (take_word().empty() || !take(closer)) {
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
      } else if (take("x")) {
        flags_.is_spaced = value;
      } else if (take("U")) {
        flags_.swaps_laziness = value;
      } else if (value && take("-")) {
        value = false;
      } else if (value && !is_go() && take("u")) {
        unsupported(
            start, "the flag `u`",
            "leave it out. A pattern with a character beyond ASCII is read as UTF-8, so start it with "
            "`é{0}` if it has none. `\\w`, `\\d`, `\\s` and `\\b` know only ASCII.");
      } else {
        move_to(offset() + 1);
        unsupported(start, quoted_since(start),
                    fmt::format("use `(?:...)`, a named group, or the flags `i`, `s`, `m`, `x` and `U`{}.",
                                is_go() ? "" : ", or `(?-u)` at the very start"));
      }
    }
  }

  const Pattern& pattern_;
  Flags flags_;
  u32 groups_ = 0;
};

void drop_groups_and_laziness(Node& node) {
  node.is_lazy = false;
  std::vector<Node> children = std::exchange(node.children, {});
  for (Node& child : children) {
    drop_groups_and_laziness(child);
    node.kind == Kind::Sequence ? append(node, std::move(child)) : node.children.push_back(std::move(child));
  }
  if (node.group != 0) node = Node(std::move(node.children.front()));
}

void refuse_empty_match(const Pattern& pattern, const Node& root) {
  if (where_empty(root) == 0) return;
  const auto branch = std::ranges::find_if(root.children, where_empty);
  refuse(pattern, root.kind == Kind::Choice ? branch->offset : 0, codes::empty_match,
         "the pattern matches the empty string",
         "make it take at least one character, as with `+` in place of `*`.");
}

}  // namespace

Side side_of(u8 byte) {
  if ((byte | 0x20U) - 'a' < 26 || (byte >= '0' && byte <= '9') || byte == '_') return Side::Word;
  return byte == '\n' ? Side::Newline : Side::Other;
}

bool tells_crlf_apart(Condition condition) {
  return std::ranges::any_of(std::array{Side::FileEdge, Side::Newline, Side::Word, Side::Other},
                             [&](Side before) {
                               return ((condition & context_of(before, Side::Crlf)) != 0) !=
                                      ((condition & context_of(before, Side::Other)) != 0);
                             });
}

Condition context_at(std::string_view text, std::size_t position) {
  const Side before = position == 0 ? Side::FileEdge : side_of(text[position - 1]);
  if (position == text.size()) return context_of(before, Side::FileEdge);
  return context_of(before, text.substr(position).starts_with("\r\n") ? Side::Crlf : side_of(text[position]));
}

void append(Node& sequence, Node part) {
  if (part.kind != Kind::Sequence) return sequence.children.push_back(std::move(part));
  std::ranges::move(part.children, std::back_inserter(sequence.children));
}

bool has_lazy_repeat(const Node& node) {
  return node.is_lazy || std::ranges::any_of(node.children, has_lazy_repeat);
}

// Of a pattern with several lines, the error shows the one at fault.
void refuse(const Pattern& pattern, std::size_t offset, const ErrorCode& code, std::string message,
            std::string fix) {
  const std::string_view text = pattern.text;
  const std::size_t line_start = text.substr(0, offset).rfind('\n') + 1;
  const std::string_view line = text.substr(line_start, text.find('\n', offset) - line_start);
  throw Error(code, std::move(message), std::move(fix),
              {pattern.file, pattern.line, static_cast<u32>(offset - line_start + 1), std::string(line)});
}

Node parse_pattern(const Pattern& pattern) {
  Parser parser(pattern, Dialect::Own);
  Node root = pattern.is_literal ? parser.parse_literal() : parser.parse_expression().root;
  if (!pattern.is_literal) {
    const bool is_lazy = has_lazy_repeat(root);
    if (is_lazy) refuse_empty_loops(pattern, root);
    join_single_bytes(root, is_lazy);
  }
  refuse_empty_match(pattern, root);
  return root;
}

Expression parse_expression(const Pattern& pattern) {
  return Parser(pattern, Dialect::Go).parse_expression();
}

Node tree_for_device(const Pattern& pattern, Node root) {
  drop_groups_and_laziness(root);
  join_single_bytes(root, false);
  refuse_empty_match(pattern, root);
  return root;
}

}  // namespace lockstep::match
