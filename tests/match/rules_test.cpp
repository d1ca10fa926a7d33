// Rules: their groups against RE2, their filters, and files that come in pieces.
#include <lockstep/rules.h>
#include <re2/re2.h>

#include "helpers/devices.h"
#include "match/helpers.h"

namespace lockstep::match {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Texts = std::vector<std::string>;

/// A detection, with texts of its own.
struct Kept {
  u64 file, match_start, match_end, start, end;
  u32 rule;
  u64 line, column;
  std::string secret, before, after;
  friend bool operator==(const Kept&, const Kept&) = default;
};

std::function<void(const Detection&)> keeping(std::vector<Kept>& all) {
  return [&all](const Detection& found) {
    const auto& [span, line, column, text, before, after] = found.excerpt;
    all.push_back({span.file, found.match_start, found.match_end, span.start, span.end, span.pattern, line,
                   column, std::string(found.secret), std::string(before), std::string(after)});
  };
}

std::vector<Kept> detect(RuleMatcher& matcher, const Files& files, const RuleStreamOptions& options = {},
                         std::string_view path = "") {
  std::vector<Kept> all;
  RuleStream stream(matcher, keeping(all), options);
  for (const std::string& file : files) {
    stream.name_file(path);
    stream.write(file);
    stream.end_file();
  }
  stream.finish();
  return all;
}

Texts secrets(const Rules& rules, const std::string& text, std::string_view path = "") {
  RuleMatcher matcher(testing::opened_device("cpu"), RuleSet(rules));
  Texts all;
  for (const Kept& found : detect(matcher, {text}, {}, path)) all.push_back(found.secret);
  return all;
}

Texts secrets(const Rule& rule, const std::string& text, std::string_view path = "") {
  return secrets(Rules{{rule}}, text, path);
}

std::string random_expression(RandomCases& random, u32 depth) {
  std::string text;
  for (u32 parts = 1 + random.below(3); parts > 0; --parts) {
    if (random.below(8) == 0) text += random.pick({"\\b", "\\B", "^", "$", "(?m:^)", "(?m:$)"});
    if (depth == 0 || random.below(3) != 0) {
      text += random.pick(
          {"a", "b", "k", "ab", "é", ".", "\\w", "\\W", "[^a]", "[ké]", "\\pL", "\\x{169}", "\\n"});
    } else {
      text += random.pick({"(", "(", "(?:", "(?i:", "(?s:", "(?U:"}) + random_expression(random, depth - 1);
      if (random.below(2) == 0) text += "|" + random_expression(random, depth - 1);
      text += "[ab])";
    }
    if (random.below(3) == 0) text += random.pick({"*", "+", "?", "*?", "+?", "{2}", "{0,3}", "{1,4}?"});
  }
  return text;
}

TEST(Rules, ReportTheGroupsOfRe2) {
  u32 compared = 0;
  for (u32 seed = 0; seed < rounds(20) && !HasFailure(); ++seed) {
    RandomCases random(seed);
    Files files(3);
    for (std::string& file : files) {
      // The Kelvin sign is a case of `k`, and `ũ` is narrowed to the same byte as `é`.
      for (u32 length = random.below(150); length > 0; --length)
        file += random.pick({"a", "a", "b", "b", "k", "K", "\u212A", "é", "É", "ũ", " ", "\n", "\r\n", "😀"});
    }
    Rules rules;
    std::vector<std::array<u64, 6>> expected;
    for (u32 number = 0; number < 12; ++number) {
      const std::string pattern = random_expression(random, 2) + random.pick({"a", "[bé]", "\\w"});
      const RE2 peer(pattern);
      const u32 group = random.below(peer.NumberOfCapturingGroups() + 1);
      rules.rules.push_back({std::to_string(number), pattern, group});
      for (u64 file = 0; file < files.size(); ++file) {
        const std::string& text = files[file];
        std::vector<re2::StringPiece> groups(group + 1);
        for (u64 at = 0; peer.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                    static_cast<int>(groups.size()));) {
          const u64 first = groups[0].data() - text.data();
          const u64 start = groups[group].data() != nullptr ? groups[group].data() - text.data() : first;
          at = first + groups[0].size();
          expected.push_back({file, start + groups[group].size(), number, start, first, at});
        }
      }
    }
    RuleMatcher matcher(testing::opened_device("cpu"), RuleSet(rules));
    std::vector<std::array<u64, 6>> found;
    for (const Kept& one : detect(matcher, files))
      found.push_back({one.file, one.end, one.rule, one.start, one.match_start, one.match_end});
    std::ranges::sort(expected);
    ASSERT_EQ(found, expected) << "seed " << seed;
    compared += found.size();
  }
  EXPECT_GT(compared, 1000);
}

TEST(Rules, ReadTextAsGoDoes) {
  EXPECT_THAT(secrets({"r", R"x(="([^"]{4})")x"}, "p=\"a\xE9\xFFz\" q=\"äöüß\""),
              ElementsAre("a\xE9\xFFz", "äöüß"));
  EXPECT_THAT(secrets({"r", R"(^\w|\w$)"}, "ab\ncd\nef"), ElementsAre("a", "f"));
  EXPECT_THAT(secrets({"r", R"((?m)\w$)"}, "ab\r\ncd\n"), ElementsAre("d"));
  EXPECT_THAT(secrets({"r", "a|ab"}, "ab"), ElementsAre("a"));
  EXPECT_THAT(secrets({"r", R"(\<a{,2}[b&&c]\101\xE9)"}, "<a{,2}&Aé"), ElementsAre("<a{,2}&Aé"));
  // The device takes this with its counts relaxed.
  EXPECT_THAT(secrets({"r", R"((x)(?:\pL{900}-){5})"}, "x" + std::string(900, 'a') + "-"), IsEmpty());
}

TEST(Rules, ReportTheFirstGroupThatIsNotEmpty) {
  EXPECT_THAT(secrets({"r", R"(k=(?:'(\w*)'|(\d+))\n?)"}, "k='a' k=12 k=''\n"),
              ElementsAre("a", "12", "k=''"));
}

TEST(Rules, AreGatedByKeywordsPathsAndEntropy) {
  const Rule gated{.name = "r", .pattern = R"(\d{4})", .keywords = {"Pin", "ключ"}};
  EXPECT_THAT(secrets(gated, "1234"), IsEmpty());
  EXPECT_THAT(secrets(gated, "1234\n\nPIN"), ElementsAre("1234"));
  EXPECT_THAT(secrets(gated, "КЛЮЧ 1234"), ElementsAre("1234"));
  EXPECT_THAT(secrets({.name = "r", .pattern = R"(\d{4})", .entropy = 1}, "1111 1122 1123"),
              ElementsAre("1123"));
  const Rule placed{.name = "r", .pattern = "a", .path = R"(^src/.*\.py$)"};
  EXPECT_THAT(secrets(placed, "a", "./src/x.py"), ElementsAre("a"));
  EXPECT_THAT(secrets(placed, "a", "src/x.pyc"), IsEmpty());
  EXPECT_THAT(secrets({.name = "r", .path = R"(\.p12$)"}, "", "a.p12"), ElementsAre(""));
}

TEST(Rules, LeaveOutWhatAllowlistsHit) {
  const std::string text = "a=one\nb=Two # test\nc=three\n";
  const auto left = [&](const Allowlist& list, std::string_view path = "x") {
    const Rule rule{"r", R"(\w=(\w+))"};
    Rule own = rule;
    own.allowlists = {list};
    const Texts found = secrets(own, text, path);
    EXPECT_EQ(secrets(Rules{{rule}, {list}}, text, path), found);
    return found;
  };
  using Target = Allowlist::Target;
  EXPECT_THAT(left({.regexes = {"^o", "c="}}), ElementsAre("Two", "three"));
  EXPECT_THAT(left({.regexes = {"^o", "c="}, .target = Target::Match}), ElementsAre("one", "Two"));
  EXPECT_THAT(left({.regexes = {"test$"}, .target = Target::Line}), ElementsAre("one", "three"));
  EXPECT_THAT(left({.stop_words = {"tW", "a="}}), ElementsAre("one", "three"));
  EXPECT_THAT(left({.regexes = {"one"}, .paths = {"x"}}), IsEmpty());
  EXPECT_THAT(left({.regexes = {"one"}, .paths = {"x"}, .needs_all = true}), ElementsAre("Two", "three"));
  EXPECT_THAT(left({.regexes = {"one"}, .paths = {"x"}, .needs_all = true}, "y"),
              ElementsAre("one", "Two", "three"));
  EXPECT_THAT(secrets(Rules{.rules = {{"r", R"(=(\w+)\s)"}}, .allow_mark = "# test"}, text),
              ElementsAre("one", "three"));
}

TEST(Rules, PreferASpecificRuleToAGenericOne) {
  const Rules rules{{{.name = "any", .pattern = R"(=(\w+))", .is_generic = true}, {"own", R"(tk_\w+!)"}}};
  EXPECT_THAT(secrets(rules, "a=tk_1! b=other\nc=tk_1"), ElementsAre("tk_1!", "other", "tk_1"));
}

TEST(Rules, AreAllCheckedAtOnce) {
  try {
    const RuleSet set(Rules{{{"a", "(x"}, {"a", "x"}, {"b", "(x)", 2}, {"c"}, {"d", "x*"}, {"", "x"}}, {{}}});
    ADD_FAILURE() << set.size();
  } catch (const SeveralErrors& several) {
    Texts codes;
    for (const Error& error : several.errors()) codes.emplace_back(error.code());
    EXPECT_THAT(codes, ElementsAre("L022", "L010", "L022", "L022", "L022", "L012", "L022"));
    EXPECT_THAT(several.message(), ::testing::HasSubstr("allowlist is empty"));
  }
}

TEST(Rules, TakeLinearTimeWherePlainBacktrackingWouldNot) {
  EXPECT_EQ(secrets({"r", "a.*b|a"}, std::string(200'000, 'a')).size(), 200'000);
  EXPECT_THAT(secrets({"r", "(?:a+)+é"}, std::string(100'000, 'a') + "ũ"), IsEmpty());
}

class RuleScans : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(RuleScans);

TEST_P(RuleScans, FindTheSameInPiecesAsInWholeFiles) {
  RuleMatcher matcher(device(), RuleSet(Rules{{{"a", R"(\bk=(\w{1,6}))"},
                                               {"b", R"(<\s{0,9}>)"},
                                               {"c", is_slow_device(device()) ? "^k" : "^.|.$"}}}));
  RandomCases random(7);
  Files files(3);
  for (u32 file = 0; file < files.size(); ++file) {
    while (files[file].size() < (is_slow_device(device()) ? 1100 : 9000))
      files[file] += random.pick({"k=", "abc", "é", " ", "<", ">", file == 1 ? " " : "\n"});
  }
  const auto places = [&](const RuleStreamOptions& options) {
    std::vector<Kept> all = detect(matcher, files, options);
    for (Kept& one : all) one.before = one.after = "";
    std::ranges::sort(all, {}, [](const Kept& one) { return std::tuple(one.file, one.end, one.rule); });
    return all;
  };
  const std::vector<Kept> whole = places({});
  EXPECT_GT(whole.size(), 30);
  EXPECT_EQ(places({.piece_bytes = 1024}), whole);
}

TEST(RuleStream, DeliversWholeLinesAtAFlushAndHidesSecrets) {
  RuleMatcher matcher(testing::opened_device("cpu"),
                      RuleSet(Rules{{{"a", R"(k=(\w+))"}, {"b", "(?s)<.*?>"}}}));
  std::vector<Kept> all;
  RuleStream stream(matcher, keeping(all), {.redacts = true});
  stream.write("k=one k=two <\nk=th");
  stream.flush();
  ASSERT_EQ(all.size(), 2);
  // The line starts a secret that is not known yet.
  EXPECT_EQ(all[0].before + all[0].secret + all[0].after, "*************");
  stream.write("ree\n>");
  stream.finish();
  ASSERT_EQ(all.size(), 4);
  EXPECT_EQ(std::pair(all[2].line, all[2].secret.size()), std::pair(u64{2}, std::size_t{5}));
  EXPECT_EQ(all[3].before, "k=*** k=*** ");
  EXPECT_THROW(stream.write("x"), Error);
  EXPECT_EQ(detect(matcher, {"k=one, or one"}, {.redacts = true}).at(0).after, ", or ***");
}

}  // namespace
}  // namespace lockstep::match
