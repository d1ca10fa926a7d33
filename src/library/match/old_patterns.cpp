#include "library/match/old_patterns.h"

#include <algorithm>

#include "library/match/syntax.h"

namespace lockstep::match {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

/// Copies an expression that the old parser accepted. What it drops or escapes for today's meaning goes into
/// both copies. Escapes that only avoid a refusal go into `guarded` alone.
class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : rest_(text) {
    while (!rest_.empty()) part();
  }

  std::string plain;
  std::string guarded;

 private:
  bool sees(std::string_view start) const { return rest_.starts_with(start); }
  std::size_t end_of_run(std::size_t from, std::string_view bytes) const {
    return std::min(rest_.find_first_not_of(bytes, from), rest_.size());
  }

  void replace(std::size_t count, std::string_view text) {
    plain += text;
    guarded += text;
    rest_.remove_prefix(std::min(count, rest_.size()));
  }
  void copy(std::size_t count) { replace(count, rest_.substr(0, count)); }

  void part() {
    if (sees("\\Q")) return copy(std::min(rest_.find("\\E", 2), rest_.size()) + 2);
    if (sees("\\<") || sees("\\>")) return replace(2, rest_.substr(1, 1));
    if (sees("\\s") || sees("\\S")) return replace(2, sees("\\s") ? "[[:space:]]" : "[[:^space:]]");
    if (sees("\\")) return escape();
    if (sees("[")) return bracket();
    if (sees("(?")) return copy(2);
    if (sees("{")) return brace();
    const bool is_repetition = sees("*") || sees("+") || sees("?");
    copy(1);
    if (is_repetition) drop_laziness();
  }

  void drop_laziness() {
    if (sees("?")) replace(1, "");
  }

  void escape() {
    if (sees("\\x{")) return copy(std::min(rest_.find('}'), rest_.size()) + 1);
    if (sees("\\0")) return copy(std::min<std::size_t>(end_of_run(2, "01234567"), 4));
    copy(sees("\\x") ? 4 : 2);
  }

  void brace() {
    const std::size_t comma = end_of_run(1, digits);
    const bool has_comma = rest_.substr(comma).starts_with(',');
    if (comma == 1 || !rest_.substr(has_comma ? end_of_run(comma + 1, digits) : comma).starts_with('}')) {
      guarded += '\\';
      return copy(1);
    }
    for (u32 bounds = has_comma ? 2 : 1; bounds > 0; --bounds) {
      copy(1);
      while (sees("0") && end_of_run(0, digits) > 1) replace(1, "");
      copy(end_of_run(0, digits));
    }
    copy(1);
    drop_laziness();
  }

  void bracket() {
    copy(sees("[^") ? 2 : 1);
    do {
      if (!member() || sees("-]") || !sees("-")) continue;
      copy(1);
      member();
    } while (!rest_.empty() && !sees("]"));
    copy(1);
  }

  /// False for a named class, which starts no range.
  bool member() {
    const std::size_t name = sees("[:^") ? 3 : 2;
    const std::size_t name_end = end_of_run(name, letters);
    if (sees("[:") && name_end > name && rest_.substr(name_end).starts_with(":]")) {
      copy(name_end + 2);
      return false;
    }
    if (sees("\\s") || sees("\\S")) {
      replace(2, sees("\\s") ? "[:space:]" : "[:^space:]");
      return false;
    }
    const bool is_named = sees("\\d") || sees("\\D") || sees("\\w") || sees("\\W");
    if (sees("[") || sees("&") || sees("~") || sees("-")) guarded += '\\';
    sees("\\") ? escape() : copy(1);
    return !is_named;
  }

  std::string_view rest_;
};

bool is_same_tree(const Node& a, const Node& b) {
  return a.kind == b.kind && a.bytes == b.bytes && a.condition == b.condition && a.least == b.least &&
         a.most == b.most && std::ranges::equal(a.children, b.children, is_same_tree);
}

std::string as_expression(std::string_view literal) {
  std::string text;
  for (const char byte : literal) {
    if (std::string_view("\\.[]{}()*+?|^$").find(byte) != std::string_view::npos) text += '\\';
    text += byte;
  }
  return text;
}

std::optional<Node> tree_of(const Pattern& pattern) {
  try {
    return parse_pattern(pattern);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Pattern rewrite_old_pattern(Pattern pattern) {
  const auto is_ascii = [](char byte) { return static_cast<u8>(byte) < 0x80; };
  if (pattern.is_literal && (!pattern.ignores_case || std::ranges::all_of(pattern.text, is_ascii)))
    return pattern;

  // The last of these says exactly what was meant, and the first that agrees with it is taken.
  std::vector<Pattern> wordings;
  const auto add = [&](std::string text, bool is_literal) {
    wordings.push_back(pattern);
    wordings.back().text = std::move(text);
    wordings.back().is_literal = is_literal;
  };
  if (pattern.is_literal) {
    add(pattern.text, true);
    add(std::string(bytes_flag) + as_expression(pattern.text), false);
  } else {
    const Rewriter rewriter(pattern.text);
    for (const std::string_view flag : {std::string_view(), bytes_flag}) {
      for (const std::string& text : {rewriter.plain, rewriter.guarded}) add(std::string(flag) + text, false);
    }
  }
  const std::optional<Node> meant = tree_of(wordings.back());
  // Only a pattern at the limit of length can fail here. Compiling reports it, unless it is fine as it is.
  if (!meant) return wordings.front();
  return *std::ranges::find_if(wordings, [&](const Pattern& wording) {
    const std::optional<Node> tree = tree_of(wording);
    return tree && is_same_tree(*tree, *meant);
  });
}

}  // namespace lockstep::match
