#include <nlohmann/json.hpp>

#include "cli/shell.h"
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class Scan : public ShellTest {
 protected:
  Scan() {
    write("patterns", "id=\\d+\nhe\n");
    sh("mkdir -p tree/deep tree/skip");
    write("tree/b.txt", "the\n  id=42\n");
    write("tree/deep/a.log", "id=7");
    write("tree/empty", "");
    write("tree/skip/c", "he");
  }

  json json_of(const std::string& arguments) const {
    return json::parse(output_of("lockstep scan --json " + arguments));
  }

  const std::string rows_ =
      "tree/b.txt:1:2: he: he\ntree/b.txt:2:3: id=\\d+: id=42\ntree/deep/a.log:1:1: id=\\d+: id=7\n"
      "tree/skip/c:1:1: he: he\n";
};

TEST_F(Scan, PrintsARowForEachSpan) {
  EXPECT_EQ(output_of("lockstep scan -f patterns tree"), rows_);
  EXPECT_EQ(output_of("lockstep scan -f patterns tree/ --device reference"), rows_);
  EXPECT_EQ(output_of("printf 'x\\nTHE' | lockstep scan -if patterns"), "-:2:2: he: HE\n");
  EXPECT_EQ(output_of("lockstep scan -f patterns tree/b.txt --occurrences"),
            "tree/b.txt: id=\\d+\ntree/b.txt: he\n");
  EXPECT_EQ(output_of("lockstep scan -f patterns tree --count"), "4\n");
  EXPECT_EQ(output_of("lockstep scan -f patterns tree --count --ends"), "5\n");
  EXPECT_EQ(output_of("lockstep scan -f patterns tree --count --spans"), "4\n");
}

TEST_F(Scan, RowsCountsAndJsonSpeakOfTheSameResults) {
  write("words", "one two three");
  EXPECT_EQ(output_of("lockstep scan -e '[a-z]+' words | wc -l"), "3\n");
  EXPECT_EQ(output_of("lockstep scan -e '[a-z]+' words --count"), "3\n");
  EXPECT_EQ(json_of("-e '[a-z]+' words").at("matches").size(), 3);
  EXPECT_EQ(output_of("lockstep scan -e '[a-z]+' words --count --ends"), "11\n");
  EXPECT_EQ(json_of("-e '[a-z]+' words --ends").at("matches").size(), 11);
  EXPECT_EQ(output_of("lockstep scan -e 'e+' words --ends"), "words:3: e+\nwords:12: e+\nwords:13: e+\n");
  EXPECT_EQ(output_of("lockstep scan -e one words --ends --redact"), "words:3: pattern 0\n");
  expect_refusal("lockstep scan -e a words --ends --spans", "exclude each other");
}

TEST_F(Scan, IgnoresTheCaseOfAnyLetter) {
  EXPECT_EQ(output_of("echo ÜBER | lockstep scan -i -e über"), "-:1:1: über: ÜBER\n");
  EXPECT_EQ(output_of("echo ПАРОЛЬ. | lockstep scan -Fi -e пароль."), "-:1:1: пароль.: ПАРОЛЬ.\n");
}

TEST_F(Scan, ListsEndsOrSpansAsJson) {
  const json ends = json_of("-f patterns tree/b.txt --ends");
  EXPECT_EQ(ends.at("count"), 3);
  EXPECT_EQ(ends.at("matches"), R"([{"file": "tree/b.txt", "pattern": 1, "end": 3},
    {"file": "tree/b.txt", "pattern": 0, "end": 10}, {"file": "tree/b.txt", "pattern": 0, "end": 11}])"_json);
  EXPECT_GT(ends.at("seconds").at("compile"), 0);
  EXPECT_GT(ends.at("seconds").at("scan"), 0);
  EXPECT_EQ(
      json_of("-f patterns tree/b.txt").at("matches").at(1),
      R"({"file": "tree/b.txt", "pattern": 0, "start": 6, "end": 11, "line": 2, "column": 3, "text": "id=42"})"_json);
  EXPECT_FALSE(json_of("-f patterns tree --count").contains("matches"));
  EXPECT_EQ(json_of("-f patterns tree/empty").at("matches"), json::array());
}

TEST_F(Scan, TakesLiteralsAndUntidyPatternFiles) {
  write("untidy", "\xEF\xBB\xBF\r\nid=\\d+\r\n \t\r\n\rhe");
  EXPECT_EQ(json_of("-f untidy tree").at("matches"), json_of("-f patterns tree").at("matches"));
  sh(R"(printf '\357\273\277' >mark; head -1 patterns | cat mark - mark >joined; tail -1 patterns >>joined;)"
     "iconv -f UTF-8 -t UTF-16 patterns >wide");
  EXPECT_EQ(output_of("lockstep scan -f joined tree"), rows_);
  EXPECT_EQ(output_of("lockstep scan -f wide tree"), rows_);
  write("spaced", "id\\ \nhe \n");
  expect_refusal("lockstep scan -f spaced tree", "spaced:2:3");
  expect_refusal("lockstep scan --literals spaced tree", "spaced:1:4");
  write("text", "id=\\d+ a(");
  write("words", "a(\n");
  EXPECT_EQ(output_of("lockstep scan -F -f patterns text"), "text:1:1: id=\\d+: id=\\d+\n");
  EXPECT_EQ(json_of("--literals words -f patterns text").at("matches").at(0).at("pattern"), 2);
}

TEST_F(Scan, TakesPatternsFromTheCommandLine) {
  EXPECT_EQ(output_of(R"(lockstep scan -e 'id=\d+' -e he tree)"), rows_);
  EXPECT_EQ(output_of("echo 'a-B, ab ' | lockstep scan -Fi -e '-b, ' -e a."), "-:1:2: -b, : -B, \n");
  EXPECT_EQ(output_of("echo '[a,b]' | lockstep scan -F -e '[a,b]'"), "-:1:1: [a,b]: [a,b]\n");
  EXPECT_EQ(json_of("-f patterns -e 7 tree/deep --count").at("counts"), json({1, 1, 0}));
  expect_refusal("lockstep scan -e a -e 'b(' tree", "-e:2:2");
  expect_refusal("lockstep scan -F -e '' tree", "empty");
}

TEST_F(Scan, CountsEachPattern) {
  EXPECT_EQ(json_of("-f patterns tree --count --ends").at("counts"), json({3, 2}));
  EXPECT_EQ(json_of("-f patterns tree --count").at("counts"), json({2, 2}));
  EXPECT_EQ(json_of("-e '[0-9]' -e x tree --count --occurrences").at("counts"), json({2, 0}));
}

TEST_F(Scan, EscapesCutsAndRedactsWhatItPrints) {
  write("any", "(?s)<.*>");
  write("odd\nname", "<\x1B[2J\n\xC3\xA9\x9B>");
  EXPECT_EQ(output_of("lockstep scan -f any odd*"),
            "odd\\x0Aname:1:1: (?s)<.*>: <\\x1B[2J\\x0A\xC3\xA9\\x9B>\n");
  write("long", "<" + std::string(998, 'x') + ">");
  EXPECT_THAT(output_of("lockstep scan -f any long"), HasSubstr("x... (1000 bytes)\n"));
  EXPECT_EQ(output_of("lockstep scan -f patterns --redact tree/skip"),
            "tree/skip/c:1:1: pattern 1: [redacted]\n");
  EXPECT_FALSE(json_of("-f patterns --redact --spans tree").at("matches").at(0).contains("text"));
}

TEST_F(Scan, RedactsARefusedPatternToo) {
  write("leaky", "fine\nhunter2[z-a]\n");
  const Outcome outcome = sh("lockstep scan -f leaky --redact tree");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("leaky:2:9"));
  EXPECT_THAT(outcome.err, ::testing::Not(::testing::ContainsRegex("hunter2|z-a")));
}

TEST_F(Scan, KeepsOddNamesApartInJson) {
  sh("mkdir odd");
  for (const char* name : {"odd/\"\\\n", "odd/\xE8", "odd/\xE9"}) write(name, "he");
  std::vector<std::string> names;
  const json found = json_of("-f patterns --occurrences odd");
  for (const json& match : found.at("matches")) names.push_back(match.at("file"));
  EXPECT_THAT(names, ::testing::ElementsAre("odd/\"\\\n", "odd/\\xE8", "odd/\\xE9"));
}

// Every `x` waits for the first span, which could grow until the file ends.
TEST_F(Scan, KeepsMillionsOfWaitingSpansInAFile) {
  write("patterns", "(?s)<.*>\nx\n");
  write("dense", "<>" + std::string(2'500'000, 'x'));
  EXPECT_EQ(output_of("lockstep scan -f patterns --count --spans dense"), "2500001\n");
  expect_refusal("TMPDIR=absent lockstep scan -f patterns --count --spans dense", "TMPDIR");
}

TEST_F(Scan, WalksPastLoopsPipesExclusionsAndItsOwnOutput) {
  sh("ln -s .. tree/deep/up; ln -s self tree/self; mkfifo tree/pipe; ln -s tree/skip link");
  EXPECT_EQ(output_of("lockstep scan -f patterns tree >tree/rows; cat tree/rows; rm tree/rows"), rows_);
  EXPECT_EQ(output_of("lockstep scan -f patterns link"), "link/c:1:1: he: he\n");
  EXPECT_EQ(json_of("-f patterns tree --exclude '*.log' --exclude skip/").at("files"), 2);
  EXPECT_EQ(json_of("-f patterns tree --exclude 'deep/*'").at("files"), 3);
  EXPECT_EQ(json_of("-f patterns tree --include '*.log' --include 'skip/*'").at("files"), 2);
  EXPECT_EQ(json_of("-f patterns tree --include '*.*' --exclude deep").at("files"), 1);
  EXPECT_EQ(json_of("-f patterns ./tree/deep --exclude '.*' --exclude 'tr*'").at("files"), 1);
}

TEST_F(Scan, ReportsAnUnreadableFileAndGoesOn) {
  const Outcome outcome = sh("lockstep scan -f patterns --fail-on-match absent /proc/self/mem tree");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, rows_);
  EXPECT_THAT(outcome.err, HasSubstr("`absent`: No such file"));
  EXPECT_THAT(outcome.err, HasSubstr("`/proc/self/mem`"));
  EXPECT_EQ(sh("lockstep scan -f patterns --fail-on-match tree").status, 1);
  EXPECT_EQ(sh("lockstep scan -f patterns --fail-on-match tree/empty").status, 0);
}

TEST_F(Scan, SavesAndLoadsPatterns) {
  EXPECT_EQ(output_of("lockstep scan -f patterns --save saved"), "");
  EXPECT_EQ(output_of("lockstep scan --load saved tree"), rows_);
  expect_refusal("lockstep scan --load patterns tree", "not a saved matcher");
  expect_refusal("lockstep scan -f saved tree", "--load");
  expect_refusal("lockstep scan --load saved -i tree", "exclude each other");
}

// The places and texts are those that 0.1.0 prints for this file.
TEST_F(Scan, AMatcherOfVersion4MeansWhatItMeant) {
  write("t",
        "\"a\" \"b\" <free> free\nKäse K\xA4se é\xA9 éé üBER ÜBER\n"
        "größe aa a{2, 3} &] x\vy \xE9T \xC9T\nid=1\n");
  const std::string rows = R"(t:1:1: ".*": "a" "b"
t:1:9: <free>: <free>
t:2:7: (?-u)K[äö]se: K\xA4se
t:2:12: (?-u)é{2}: é\xA9
t:2:21: (?-u)über: üBER
t:3:1: größe: größe
t:3:12: a\{2, 3}: a{2, 3}
t:3:20: [a-c\&\&\[^b]]: &]
t:3:23: x[[:space:]]y: x\x0By
t:3:27: (?-u)(?i)\xE9t: \xE9T
t:4:1: ^id=\d+$: id=1
)";
  EXPECT_EQ(output_of("lockstep scan --load \"$SOURCE\"/tests/stored/old-dialect-4.matcher --save again t"),
            rows);
  EXPECT_EQ(output_of("lockstep scan --load again t"), rows);
}

TEST_F(Scan, AMatcherOfVersion5FindsEachOfItsPatterns) {
  write("t", "\"a\" \"b\" Käse ÜBER\r\nid=1\r\n");
  EXPECT_EQ(output_of("lockstep scan --load \"$SOURCE\"/tests/stored/patterns-5.matcher t"),
            R"(t:1:1: ".*?": "a"
t:1:5: ".*?": "b"
t:1:9: K[äö]se: Käse
t:1:15: über: ÜBER
t:2:1: ^id=\d+$: id=1
)");
}

TEST_F(Scan, RefusesBadPatternFiles) {
  write("bad", "a\n\nb(?=c)\n");
  write("wide", std::string("a\0\n\0", 4));
  expect_refusal("lockstep scan -f bad tree", "bad:3:2");
  expect_refusal("lockstep scan -f wide tree", "UTF-16");
  expect_refusal("lockstep scan -f tree/empty tree", "no pattern");
  expect_refusal("lockstep scan tree", "-f FILE");
}

TEST_F(Scan, FindsTheExampleSecrets) {
  write("settings", "port = 80\nAWS = AK" + std::string("IA") + std::string(16, 'X') + "\n");
  EXPECT_THAT(output_of("lockstep scan -f examples/secrets.txt settings"),
              ::testing::StartsWith("settings:2:7: "));
}

TEST_F(Scan, StreamsPastFourGibibytesInBoundedMemory) {
#ifdef LOCKSTEP_SANITIZED
  GTEST_SKIP() << "the sanitizer's own memory would count";
#endif
  write("patterns", "id=\\d+");
  const Outcome outcome =
      sh("truncate -s 4100M huge; printf '\\nid=1' >>huge;"
         "lockstep scan --device cpu --json --spans -f patterns huge");
  const json found = json::parse(outcome.out).at("matches");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].at("start"), (u64{4100} << 20) + 1);
  EXPECT_EQ(found[0].at("line"), 2);
  EXPECT_LT(outcome.peak_bytes, 512'000'000);
}

}  // namespace
}  // namespace lockstep::testing
