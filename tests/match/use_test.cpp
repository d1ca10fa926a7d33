// The syntax, the refusals, the limits, the saved form, and inputs that trouble other matchers.
#include <fmt/core.h>

#include "helpers/devices.h"
#include "library/match/serial.h"
#include "library/match/tables.h"
#include "match/helpers.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::match {
namespace {

using parallel::Schedule;
using ::testing::ElementsAre;
using namespace std::string_literals;

const Device& cpu() { return testing::opened_device("cpu"); }

// The code, line and column of the error, or "none".
std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const SourceLocation& at = error.location();
    return std::string(error.code()) + (at.line == 0 ? "" : fmt::format(" {}:{}", at.line, at.column));
  }
  return "none";
}

TEST(Syntax, MeansWhatTheManualSays) {
  // A pattern, a text, and that text with its spans in brackets.
  const std::vector<std::array<std::string, 3>> cases = {
      {"a|ab|abc", "abcab", "<abc><ab>"},
      {"a+?", "aaba", "<a><a>b<a>"},
      {"BEGIN[\\s\\S]*?END", "BEGIN\n1\nEND BEGIN 2 END", "<BEGIN\n1\nEND> <BEGIN 2 END>"},
      {"\".*?\"", "a=\"one\" b=\"two\"", "a=<\"one\"> b=<\"two\">"},
      {"ab??|bc", "abc", "<a><bc>"},
      {"(?:a|bc|b)x??", "bc", "<bc>"},
      {"K[äö]se", "Käse Kase", "<Käse> Kase"},
      {"colouré?", "colour colouré", "<colour> <colouré>"},
      {"é{3}", "éé ééé", "éé <ééé>"},
      {"(?i)über", "ÜBER", "<ÜBER>"},
      {"[;’]", "a’b“;", "a<’>b“<;>"},
      {"é.", "éü", "<éü>"},
      {"a.", "aü", "<a\xC3>\xBC"},
      {"é\\xFF", "é\xFF", "<é\xFF>"},
      {"(?i)\\xE9", "\xC9", "<\xC9>"},
      {"(?-u)(?i)a[é]", "A\xC3 a\xE3", "<A\xC3> a\xE3"},
      {"^T=\\w+$", "T=a\r\nT=b\rT=c\r", "<T=a>\r\nT=b\rT=c\r"},
      {"\\r$", "a\r\n", "a<\r>\n"},
      {"(?-m)a$", "a\r\n", "a\r\n"},
      {"\\s", "\v\f", "\v<\f>"},
      {"[\\<&~-]+[^][]", "<&~-a", "<<&~-a>"},
      {"aa", "aaaaa", "<aa><aa>a"},
      {"a*b|a", "aaacaab", "<a><a><a>c<aab>"},
      {"bc|abcd", "abcd abc", "<abcd> a<bc>"},
      {"a{2,3}", "aaaaaaa", "<aaa><aaa>a"},
      {"ba{0}c", "bac bc", "bac <bc>"},
      {"a{x}{", "a{x}{", "<a{x}{>"},
      {"^a|b$", "aab\nab b\r\nb", "<a>a<b>\n<a>b <b>\r\n<b>"},
      {"(?-m)^a|b$", "ab\nab", "<a>b\na<b>"},
      {"\\Aa|b\\z", "ab\nab", "<a>b\na<b>"},
      {"\\bx\\B.", "xy axy x-", "<xy> axy x-"},
      {"a.b", "a\nb a\0b"s, "a\nb <a\0b>"s},
      {"(?s)a.(?-s:.)", "a\n\n a\nb", "a\n\n <a\nb>"},
      {"a(?i)b|c", "aB Ab C", "<aB> Ab <C>"},
      {"(a(?i)b)c", "aBc aBC", "<aBc> aBC"},
      {"(?i)a(?-i:b)[^c]", "AbC Abd ABd", "AbC <Abd> ABd"},
      {"(?i)@\\[", "`{ @[", "`{ <@[>"},
      {"(?P<x>a)(?<y>b)(?'z'c)", "abc", "<abc>"},
      {"[]a-]+", "]-ab", "<]-a>b"},
      {"[^]a]", "]ab", "]a<b>"},
      {"[\\w-.]+", "a-. ", "<a-.> "},
      {"[[:digit:][:punct:]]+", "a1!b", "a<1!>b"},
      {"[[:^alpha:]][\\b]", "a\b1\b", "a\b<1\b>"},
      {"\\x41\\x{42}\\t\\e\\0\\012\\xFF", "AB\t\x1B\0\n\xFF"s, "<AB\t\x1B\0\n\xFF>"s},
      {"\\Qa.*\\E+b", "a.**b aab", "<a.**b> aab"},
      {"\\d\\D\\s\\S", "1a\fb", "<1a\fb>"},
      {"x(?:a|bc|[d-e]|\\b|\\n)+", "xabcd\nb x", "<xabcd\n>b <x>"},
      {"[^\\x00-\\xFF]|a\\b\\B", "ab a", "ab a"},
  };
  for (const auto& [pattern, text, expected] : cases) {
    std::string marked = text;
    const std::vector<Span> spans = Matcher(cpu(), PatternSet(regexes({pattern}))).spans(text);
    for (auto span = spans.rbegin(); span != spans.rend(); ++span)
      marked.insert(span->end, ">").insert(span->start, "<");
    EXPECT_EQ(marked, expected) << pattern;
  }
}

TEST(Syntax, IsRefusedWithItsLineAndColumn) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"(a)\\1", "L011 2:4"},
      {"(?P<x>a)(?P=x)", "L011 2:9"},
      {"a\\k<x>", "L011 2:2"},
      {"a(?=b)", "L011 2:2"},
      {"a(?!b)", "L011 2:2"},
      {"(?<=a)b", "L011 2:1"},
      {"(?<!a)b", "L011 2:1"},
      {"a++", "L011 2:3"},
      {"(?>a)", "L011 2:1"},
      {"(?J)a", "L011 2:1"},
      {"a(?#b", "L010 2:2"},
      {"a\\p{Letter}", "L010 2:2"},
      {"\\xE9\\pL", "L010 2:5"},
      {"", "L012 2:1"},
      {"a*", "L012 2:1"},
      {"ab|c?", "L012 2:4"},
      {"^\\b", "L012 2:1"},
      {"a(b", "L010 2:2"},
      {"a)", "L010 2:2"},
      {"a[b", "L010 2:2"},
      {"a[b-", "L010 2:2"},
      {"*a", "L010 2:1"},
      {"a**", "L010 2:3"},
      {"a{3,2}", "L010 2:2"},
      {"a{,2}", "L010 2:2"},
      {"a{2, 3}", "L010 2:2"},
      {"a{ 2}", "L010 2:2"},
      {"a{02}", "L010 2:2"},
      {"\\<free\\>", "L010 2:1"},
      {"free\\>", "L010 2:5"},
      {"\\b{start}free", "L010 2:1"},
      {"[[:<:]]free", "L010 2:2"},
      {"[[=a=]]", "L010 2:2"},
      {"[[.a.]b]", "L010 2:2"},
      {"[a-z&&[^aeiou]]", "L010 2:5"},
      {"[\\w--\\d]", "L010 2:4"},
      {"[a-z~~b]", "L010 2:5"},
      {"[a-z-[aeiou]]", "L010 2:6"},
      {"[äö]\\x20", "L010 2:2"},
      {"\\x20é+", "L010 2:5"},
      {"(?i)\\x20é", "L010 2:9"},
      {"a(?-u)", "L011 2:2"},
      {"a.*?(?:b*)*c", "L011 2:11"},
      {"[z-a]", "L010 2:2"},
      {"a\\", "L010 2:2"},
      {"\\xZ", "L010 2:1"},
      {"\\x{110000}", "L010 2:1"},
      {"[:alpha:]", "L010 2:1"},
      {"[[:greek:]]", "L010 2:2"},
      {"(?<>a)", "L010 2:4"},
      {"a{4097}", "L013 2:2"},
      {"a{99999999999}", "L013 2:2"},
      {"(?:a?){2000}b", "L013 2:5"},
      {"a((\\b){9999}){9999}", "L013 2:7"},
      {std::string(5000, '('), "L013 2:101"},
      {std::string(max_pattern_bytes + 1, 'a'), "L013 2:1"},
      {"a{4096}", "none"},
      {std::string(max_pattern_bytes, 'a'), "none"},
  };
  for (const auto& test : cases)
    EXPECT_EQ(refusal([&] { PatternSet(regexes({"fine", test.first})); }), test.second)
        << test.first.substr(0, 40);
}

class Scans : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Scans);

TEST_P(Scans, FindAMatchAcrossAChunkEdgeOnce) {
  Matcher matcher(device(), PatternSet(regexes({"abcde", "ab[c]+de"})),
                  small_tuning(device(), Schedule::ForDevice, 8, 99));
  for (u64 offset = 0; offset < 14; ++offset) {
    EXPECT_THAT(matcher.ends(std::string(offset, '.') + "abcde" + std::string(offset % 3, '.')),
                ElementsAre(Match{0, offset + 5, 0}, Match{0, offset + 5, 1}));
  }
}

TEST_P(Scans, CountOverlappingMatches) {
  Matcher matcher(device(), PatternSet(regexes({"he", "she", "his", "hers"})));
  EXPECT_THAT(matcher.ends("ushers"), ElementsAre(Match{0, 4, 0}, Match{0, 4, 1}, Match{0, 6, 3}));
  EXPECT_THAT(matcher.ends(Packed({"", "ush", "", "ers", "he", ""}).text()), ElementsAre(Match{4, 2, 0}));
  EXPECT_THAT(matcher.counts(""), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(Matcher(device(), PatternSet(Patterns())).ends("ushers"), ElementsAre());
}

TEST_P(Scans, LoseNothingToAFullResultBuffer) {
  const u32 length = is_slow_device(device()) ? 3000 : 1'000'000;
  Tuning tuning(device().traits(), Schedule::ForDevice);
  tuning.capacity = length / 7;
  const std::vector<Match> ends =
      Matcher(device(), PatternSet(regexes({"a"})), tuning).ends(std::string(length, 'a'));
  ASSERT_EQ(ends.size(), length);
  for (u32 i = 0; i < length; ++i) ASSERT_TRUE(ends[i].end == i + 1);
}

TEST_P(Scans, ReplaceWhatAListHeld) {
  Matcher matcher(device(), PatternSet(regexes({"a+"})));
  std::vector<Match> ends(5, {7, 7, 7});
  std::vector<Span> spans(1);
  matcher.ends("aab", ends);
  matcher.spans("aaba", spans);
  EXPECT_THAT(ends, ElementsAre(Match{0, 1, 0}, Match{0, 2, 0}));
  EXPECT_THAT(spans, ElementsAre(Span{0, 2, 0, 0}, Span{0, 4, 0, 3}));
  matcher.ends("b", ends);
  EXPECT_THAT(ends, ElementsAre());
  EXPECT_TRUE(matcher.resident_ends("b").empty());
}

// Each of these takes quadratic or exponential time in some engine, and would not finish here.
TEST(HardPatterns, TakeLinearTime) {
  constexpr u64 length = 100'000;
  Matcher matcher(cpu(), PatternSet(regexes({"(a+)+b", "a*b|a", "(?s)a.*b", "a[ab]{30}$", "\\w+aaaa\\d"})));
  const std::string text(length, 'a');
  EXPECT_THAT(matcher.counts(text), ElementsAre(0, length, 0, 1, 0));
  EXPECT_EQ(matcher.spans(text).size(), length + 1);
  EXPECT_THAT(matcher.spans(text + "b"),
              ElementsAre(Span{0, length + 1, 0, 0}, Span{0, length + 1, 1, 0}, Span{0, length + 1, 2, 0},
                          Span{0, length + 1, 3, length - 30}));
}

// A search that began again after each span would read the rest of the text each time.
TEST(HardPatterns, TakeLinearTimeWhenLazy) {
  constexpr u64 length = 1'000'000;
  Matcher matcher(cpu(), PatternSet(regexes({"a.*?b|a", "(?:a+?)+?b"})));
  const std::string text(length, 'a');
  EXPECT_EQ(matcher.spans(text).size(), length);
  EXPECT_THAT(matcher.spans(text + "b"), ElementsAre(Span{0, length + 1, 0, 0}, Span{0, length + 1, 1, 0}));
}

// The interpreter counts its steps, which is a measure of work that no load on the machine disturbs.
TEST(HardPatterns, ALongCountedClassCostsLittleMoreThanAShortOne) {
  const std::string text = std::string(3440, 'A') + "=";
  const auto steps_for = [&](const std::string& count) {
    const Patterns patterns = regexes({"[A-Za-z0-9+/]" + count});
    const std::vector<Span> spans = Matcher(cpu(), PatternSet(patterns)).spans(text);
    for (u64 budget = 100 * text.size();; budget += budget / 2) {
      const Device device = open_device("reference", {.step_budget = budget});
      Tuning tuning(device.traits(), Schedule::Cpu);
      tuning.capacity = 1000;
      const std::string code =
          refusal([&] { EXPECT_EQ(Matcher(device, PatternSet(patterns), tuning).spans(text), spans); });
      if (!code.starts_with("T002")) return budget;
    }
  };
  const u64 for_short = steps_for("{40}");
  EXPECT_GT(for_short, 100 * text.size());
  for (const char* count : {"{344}", "{40,1000}=", R"({40,1000}\b)"})
    EXPECT_LT(steps_for(count), 3 * for_short) << count;
}

TEST(Limits, TheLargestSetWorksAndOneMoreIsRefused) {
  Patterns patterns;
  for (u32 i = 0; i < max_literals; ++i) patterns.push_back({fmt::format("<{:x}>", i * 40503), i % 2 == 0});
  for (u32 i = 0; i < max_regexes; ++i) patterns.push_back({fmt::format("key{}=\\d+;", i)});
  EXPECT_THAT(Matcher(cpu(), PatternSet(patterns)).ends(patterns[99'999].text + "key4999=12; <1>"),
              ElementsAre(Match{0, 10, 99'999}, Match{0, 21, 104'999}));
  EXPECT_EQ(refusal([] { PatternSet(Patterns(max_literals + 1, {"a"})); }), "L014 100001:1");
  EXPECT_EQ(refusal([] { PatternSet(Patterns(max_regexes + 1, {"a+"})); }), "L014 5001:1");
}

// Small sets and large ones fill the filter in different ways, and share tiers differently.
TEST(Limits, SetsOfAnySizeFindLiteralsOfEveryWidthAtEveryAlignment) {
  RandomCases random(2);
  const auto word = [&](u32 length) {
    std::string text;
    while (text.size() < length) text += static_cast<char>(random.below(256));
    return text;
  };
  for (const u32 count : {10U, most_sieved_grams, 2 * most_sieved_grams}) {
    for (const u32 narrowest : {1, 3, 4, 5, 7, 8}) {
      Patterns patterns;
      for (u32 i = 0; i < count; ++i) patterns.push_back({word(narrowest + i % 10), true});
      std::string text;
      for (u32 i = 0; i < 80; ++i) text += patterns[random.below(count)].text + word(random.below(4));
      std::vector<Match> expected;
      for (u32 i = 0; i < count; ++i) {
        for (std::size_t at = 0; (at = text.find(patterns[i].text, at)) != std::string::npos; ++at)
          expected.push_back({0, at + patterns[i].text.size(), i});
      }
      std::ranges::sort(expected);
      const PatternSet set(patterns);
      for (const Schedule schedule : {Schedule::Cpu, Schedule::Gpu})
        EXPECT_EQ(Matcher(cpu(), set, schedule).ends(text), expected) << count << " from " << narrowest;
    }
  }
}

TEST(Misuse, IsRefusedAndLeavesTheMatcherUsable) {
  Matcher matcher(cpu(), PatternSet(regexes({"a*b|a"})), small_tuning(cpu(), Schedule::Cpu, 64, 100));
  const std::string many(500, 'a');
  EXPECT_EQ(refusal([&] { matcher.ends({many, std::array<u64, 2>{600, 500}}); }), "L017");
  EXPECT_EQ(refusal([&] { matcher.ends({many, std::array<u64, 1>{499}}); }), "L017");
  {
    Stream stream(matcher, [](const Match&) { throw std::range_error("from the receiver"); });
    EXPECT_EQ(refusal([&] { matcher.ends("a"); }), "L019");
    EXPECT_EQ(refusal([&] { stream.commit(stream.room().size() + 1); }), "L019");
    EXPECT_THROW(stream.write(many), std::range_error);
    EXPECT_EQ(refusal([&] { stream.finish(); }), "L019");
  }
  EXPECT_THAT(matcher.spans("b"), ElementsAre(Span{0, 1, 0, 0}));
}

TEST(SavedSets, LoadAsTheyWereOrAreRefused) {
  const std::string path = ::testing::TempDir() + "lockstep-set-" + std::to_string(getpid());
  const Patterns patterns = regexes({"ab", "(?i)c+\\b", "..", "b.*?c"});
  PatternSet(patterns).save(path);
  const PatternSet loaded = PatternSet::load(path);
  EXPECT_EQ(loaded.text(1), patterns[1].text);
  EXPECT_EQ(Matcher(cpu(), loaded).ends("abcC"), serial::ends(patterns, Files{"abcC"}));

  EXPECT_EQ(Matcher(cpu(), loaded).spans("abcbc"), serial::spans(patterns, Files{"abcbc"}));

  const std::string saved = read_file(path);
  const auto refusal_of = [&](std::string contents, bool mends_digest = false) {
    if (mends_digest) std::memcpy(&contents[16], bulk_digest_of(bytes_of(contents).subspan(32)).data(), 16);
    write_file(path, {bytes_of(contents)});
    return refusal([&] { PatternSet::load(path); });
  };
  for (const std::size_t at : {0UL, 8UL, 20UL, 41UL, saved.size() / 2, saved.size() - 1}) {
    std::string damaged = saved;
    damaged[at] ^= 0x40;
    EXPECT_EQ(refusal_of(saved.substr(0, at)), "L016") << at;
    EXPECT_EQ(refusal_of(damaged), "L016") << at;
    if (at != 41) continue;
    EXPECT_EQ(refusal_of(damaged, true), "L016") << at;
  }
  // The last table that names expressions stands before 256 flags and their length.
  std::string last_expression_damaged = saved;
  last_expression_damaged[saved.size() - 256 - sizeof(u64) - 1] ^= 0x40;
  EXPECT_EQ(refusal_of(last_expression_damaged, true), "L016");
  EXPECT_EQ(refusal_of(saved, true), "none");
  std::remove(path.c_str());
}

TEST(SavedSets, WithTheTablesOfAnotherReleaseAreCompiledAgain) {
  const std::string body =
      "\0\0\0\0\0\0\0\0"                  // A version that no tables have had.
      "\4\0\0\0\0\0\0\0a.b+"              // The texts,
      "\2\0\0\0\0\0\0\0\2\0\0\0\4\0\0\0"  // their ends,
      "\2\0\0\0\0\0\0\0\1\2"              // and their flags.
      "unknown tables"s;
  const std::string path = ::testing::TempDir() + "lockstep-old-set-" + std::to_string(getpid());
  const std::array<u64, 2> digest = bulk_digest_of(bytes_of(body));
  write_file(path,
             {bytes_of("\x89LKSCAN\n\4\0\0\0\0\0\0\0"s), std::as_bytes(std::span(digest)), bytes_of(body)});
  EXPECT_THAT(Matcher(cpu(), PatternSet::load(path)).counts("a. A. ax bB"), ElementsAre(1, 2));
  std::remove(path.c_str());
}

}  // namespace
}  // namespace lockstep::match
