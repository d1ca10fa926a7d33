// Seeded random patterns and texts against RE2, which defines what a pattern means.
#include <re2/re2.h>

#include "helpers/devices.h"
#include "library/match/syntax.h"
#include "match/helpers.h"
#include "support/utf8.h"

namespace lockstep::match {
namespace {

using parallel::Schedule;

/// Patterns of ASCII, of ASCII and `\xHH`, or of UTF-8, and texts for them.
class Dialect : public RandomCases {
 public:
  using RandomCases::RandomCases;

  Pattern well_formed() {
    kind_ = below(3);
    is_lazy_ = below(2) == 0;
    if (below(12) == 0) return {letter() + letter(), kind_ != 1, below(2) == 0};
    return {expression(2), false, below(4) == 0};
  }

  /// Tokens in any order, so that most of these are malformed, and the others are odd.
  Pattern jumble() {
    std::string text;
    for (u32 tokens = 1 + below(7); tokens > 0; --tokens) {
      text +=
          pick({"a",   "b", "k", "1", "2",   "0",   "é",     "[",   "[",     "]",    "]",    "[^",
                "-",   "^", "$", "{", "}",   ",",   "{1,2}", " ",   "(",     ")",    "(?:",  "(?i)",
                "|",   "?", "*", "+", ".",   "&",   "\\",    "\\Q", "\\E",   "\\b",  "\\s",  "\\W",
                "\\0", "<", ":", "=", "\\z", "\\A", "\\x61", "\\-", "(?-m)", "(?s)", "\xE9", "[:alpha:]"});
    }
    return {text};
  }

  Files texts(u32 most_bytes) {
    Files files(1 + below(3));
    for (std::string& file : files) {
      for (const u32 length = below(most_bytes); file.size() < length;) {
        file += below(3) != 0 ? pick({"a", "a", "a", "b", "b", "k", "s", "A", "K", "1", "2", " ", "\n", "é"})
                              : pick({"É",    "ß",    "ẞ",    "\u212A", "ſ",
                                      "σ",    "ς",    "Σ",    "’",      "😀",
                                      "\xE9", "\xC9", "\xC3", "\x80",   "\xED\xA0\x80",
                                      "\v",   "\r ",  "_",    "-",      "{",
                                      "}",    "[",    "]",    ",",      "<",
                                      ":",    "^",    "&",    "\\",     "\x01"});
      }
    }
    return files;
  }

 private:
  std::string letter() {
    if (kind_ == 0 || below(2) == 0) return pick({"a", "a", "b", "k", "s", "A", "1", " "});
    return kind_ == 1 ? pick({"\\xE9", "\\xC3", "\\x{A9}", "\\x61", "\\x80"})
                      : pick({"é", "É", "ß", "σ", "’", "😀", "\u212A"});
  }

  std::string member() {
    if (below(3) != 0) return letter();
    if (kind_ == 0 || below(2) == 0)
      return pick({"a-k", "0-9", "\\w", "\\W", "\\s", "\\S", "\\n", "[:upper:]", "[:^lower:]", "[:space:]"});
    return kind_ == 1 ? pick({"\\x80-\\xFF", "\\xC0-\\xDF", "k-\\xE0"}) : pick({"à-ÿ", "α-ω", "b-’", "ß-😀"});
  }

  std::string atom(u32 depth) {
    const u32 kind = below(depth == 0 ? 7 : 10);
    if (kind < 3) return letter();
    if (kind < 5) return pick({".", ".", "\\w", "\\W", "\\s", "\\S", "\\d", "\\D", "\\n"});
    std::string text =
        kind < 7 ? pick({"[", "[", "[^"}) : pick({"(", "(?:", "(?i:", "(?-i:", "(?s:", "(?-m:"});
    text += kind < 7 ? member() : branch(depth - 1);
    while (below(2) == 0) text += kind < 7 ? member() : "|" + (below(8) == 0 ? "" : branch(depth - 1));
    return text + (kind < 7 ? "]" : ")");
  }

  // In Latin-1, RE2 loses the matches of alternatives that start with the same byte above 0x7F: it does not
  // find `\xE9a|\xE9b` in "\xE9b". It does if they are groups.
  std::string branch(u32 depth) { return kind_ == 1 ? "(" + expression(depth) + ")" : expression(depth); }

  std::string expression(u32 depth) {
    std::string text;
    for (u32 parts = 1 + below(depth == 2 ? 4 : 2); parts > 0; --parts) {
      if (below(10) == 0) text += pick({"\\b", "\\b", "\\B", "^", "$", "\\A", "\\z"});
      text += atom(depth);
      if (below(5) >= 2) continue;
      text += pick({"*", "+", "+", "?", "{2}", "{0,3}", "{1,4}", "{2,}"});
      if (is_lazy_ && below(2) == 0) text += "?";
    }
    return text;
  }

  u32 kind_ = 0;
  bool is_lazy_ = false;
};

std::unique_ptr<RE2> compile_with_re2(const Pattern& pattern) {
  const bool is_ascii =
      std::ranges::all_of(pattern.text, [](char byte) { return static_cast<u8>(byte) < 0x80; });
  const bool has_bytes =
      !pattern.is_literal &&
      RE2::PartialMatch(pattern.text,
                        RE2(R"(^(?s:\\Q(?:[^\\]|\\+[^E\\])*\\+E|\\[^Q]|[^\\])*?\\x)", RE2::Latin1));
  RE2::Options options;
  options.set_log_errors(false);
  if (is_ascii || has_bytes || !is_utf8(pattern.text)) options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_case_sensitive(!pattern.ignores_case);
  options.set_literal(pattern.is_literal);
  options.set_longest_match(!has_lazy_repeat(parse_pattern(pattern)));
  return std::make_unique<RE2>((pattern.is_literal ? "" : "(?m)") + pattern.text, options);
}

std::vector<Span> spans_of(const RE2& expression, u32 number, const Files& files) {
  std::vector<Span> spans;
  for (u64 file = 0; file < files.size(); ++file) {
    const std::string& text = files[file];
    re2::StringPiece found;
    for (u64 end = 0; expression.Match(text, end, text.size(), RE2::UNANCHORED, &found, 1);) {
      const u64 start = found.data() - text.data();
      end = start + found.size();
      spans.push_back({file, end, number, start});
      if (found.empty()) break;  // It cannot agree, since no span of Lockstep's is empty.
    }
  }
  return spans;
}

bool is_accepted(const Pattern& pattern) {
  try {
    return PatternSet({&pattern, 1}).size() == 1;
  } catch (const Error&) {
    return false;
  }
}

/// Gives the number of spans.
std::size_t expect_spans_of_re2(Matcher matcher, const Patterns& patterns, const Files& files) {
  const Packed packed(files);
  const Buffer<u8> resident(
      matcher.device().upload(HostSpan(Type::U8, std::as_bytes(std::span(packed.bytes)))));
  const std::vector<Span> spans =
      matcher.spans(files.size() == 2 ? Text(resident, packed.ends) : packed.text());
  for (u32 number = 0; number < patterns.size(); ++number) {
    const std::unique_ptr<RE2> expression = compile_with_re2(patterns[number]);
    std::vector<Span> ours;
    std::ranges::copy_if(spans, std::back_inserter(ours),
                         [&](const Span& span) { return span.pattern == number; });
    EXPECT_TRUE(expression->ok()) << patterns[number].text;
    EXPECT_EQ(ours, spans_of(*expression, number, files)) << describe({patterns[number]}, files);
  }
  return spans.size();
}

class Re2 : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Re2);

TEST_P(Re2, FindsTheSameSpans) {
  const bool is_slow = is_slow_device(device());
  u32 written = 0;
  u32 compared = 0;
  std::size_t spans = 0;
  for (u32 seed = 0; seed < rounds(is_slow ? 8 : 100) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dialect random(seed);
    Patterns patterns;
    for (; patterns.size() < (is_slow ? 6 : 20); ++written) {
      if (const Pattern pattern = random.well_formed(); is_accepted(pattern)) patterns.push_back(pattern);
    }
    Tuning tuning =
        small_tuning(device(), seed % 2 == 0 ? Schedule::Cpu : Schedule::Gpu, 20 + random.below(400), 2000);
    if (seed % 5 == 0 && !is_slow) tuning = sweeping(tuning, 8);
    spans += expect_spans_of_re2(Matcher(device(), PatternSet(patterns), tuning), patterns,
                                 random.texts(is_slow ? 80 : 500));
    compared += patterns.size();
  }
  EXPECT_GT(compared, written * 2 / 3);
  EXPECT_GT(spans, compared);
}

// Random texts have none of these. Whether RE2 takes one for a character depends on how it has merged a
// pattern's alternatives into classes.
TEST(Re2Syntax, OverlongFormsOfUtf8MatchTheSameClasses) {
  const Patterns patterns = regexes({"é.", "é[^a]", "é\\W", "é[^ü]", "(?i)é\\W"});
  expect_spans_of_re2(Matcher(testing::opened_device("cpu"), PatternSet(patterns)), patterns,
                      {"é\xE0\x80\x80 é\xF4\x90\x80\x80 é\xC0\x80 é\xF0\x80\x80\x80 é\xF5\x80\x80\x80"});
}

TEST(Re2Syntax, AJumbleOfTokensMeansTheSameOrIsRefused) {
  const Device& device = testing::opened_device("cpu");
  // RE2 refuses these, and the dialects that have them agree on their meaning.
  const RE2 extensions(R"(\[.*(?:\\[bez\x80-\xFF]|-(?:\\[sSwW]|\[:))|\\[\x80-\xFF])", RE2::Latin1);
  // These may meet the fault of RE2's that `Dialect::branch` describes.
  const RE2 factored(R"([\x80-\xFF].*\|.*[\x80-\xFF])", RE2::Latin1);
  for (u32 seed = 0; seed < rounds(20) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dialect random(seed);
    Patterns patterns;
    while (patterns.size() < 200) {
      const Pattern pattern = random.jumble();
      if (RE2::PartialMatch(pattern.text, factored)) continue;
      if (is_accepted(pattern) &&
          (compile_with_re2(pattern)->ok() || !RE2::PartialMatch(pattern.text, extensions)))
        patterns.push_back(pattern);
    }
    Files files = random.texts(300);
    for (const Pattern& pattern : patterns) files.front() += pattern.text;
    expect_spans_of_re2(Matcher(device, PatternSet(patterns)), patterns, files);
  }
}

TEST(Re2, HasTheSameUnicodeClasses) {
  const std::string text = "aZ é٣ж Ωω ß€ 漢字かな \u0301\u00AD😀\u2028 ǅ_1\n";
  for (const char* pattern :
       {R"(\pL+)", R"(\PL)", R"(\p{Lu}\p{Ll})", R"((?i)\p{Lu})", R"([\p{Greek}\pN]+)", R"(\p{^Han})",
        R"([^\pL\pZ])", R"(\pC|\pM)", R"(\p{Any})", R"([\x{400}-\x{20AC}]\x20)"}) {
    const RE2 peer(pattern);
    std::vector<Span> expected;
    re2::StringPiece found;
    for (u64 at = 0; peer.Match(text, at, text.size(), RE2::UNANCHORED, &found, 1);) {
      at = found.data() + found.size() - text.data();
      expected.push_back({0, at, 0, at - found.size()});
    }
    EXPECT_EQ(Matcher(testing::opened_device("cpu"), PatternSet(regexes({pattern}))).spans(text), expected)
        << pattern;
  }
}

TEST(Syntax, IgnoresCommentsAndWithTheFlagWhiteSpace) {
  const Patterns patterns =
      regexes({"(?x) a \\  b + # (one\n [ #] (?# two) c", "a(?#x)+ b", "(?x: a ) b", "(?U)a b+"});
  const std::vector<Span> expected = {{0, 3, 1, 0}, {0, 3, 2, 0}, {0, 3, 3, 0}, {0, 6, 0, 0}};
  EXPECT_EQ(Matcher(testing::opened_device("cpu"), PatternSet(patterns)).spans("a bb#c"), expected);
}

}  // namespace
}  // namespace lockstep::match
