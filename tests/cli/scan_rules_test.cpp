// `scan --rules`, and the forms of output that serve a scanner: lines, colour, SARIF and profiles.
#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

class ScanRules : public ShellTest {
 protected:
  ScanRules() {
    write("rules.toml", R"toml(title = "ours"
[[rules]]
id = "token"
description = "A {token}"
regex = '''\b(key|pass)\s*=\s*"(tk_\w+)"'''
secretGroup = 2
entropy = 2
keywords = ["tk_"]
tags = ["a", "a"]
  [[rules.allowlists]]
  stopwords = ["sample"]
  [[rules.allowlists]]
  condition = "AND"
  commits = ["abc"]
  regexes = ["tk_"]

[[rules]]
id = "store"
path = '''\.p12$'''

[allowlist]
paths = ['''(^|/)vendor$''', '''\.lock$''']
)toml");
    sh("mkdir -p t/vendor");
    write("t/a b.py",
          "é key = \"tk_8fj2\"; pass=\"tk_91xq\"\nkey=\"tk_SAMPLE1\"\nkey=\"tk_77zw\" # gitleaks:allow\n"
          "key=\"tk_kkkkkk\"\n");
    write("t/c.p12", "");
    write("t/vendor/d", "key=\"tk_8fj2\"");
    write("t/e.lock", "key=\"tk_8fj2\"");
  }

  json json_of(const std::string& arguments) const {
    return json::parse(output_of("lockstep scan " + arguments));
  }
};

TEST_F(ScanRules, NamesRulesAndRedactsSecretsUnlessAsked) {
  EXPECT_EQ(output_of("lockstep scan --rules rules.toml t"),
            "t/a b.py:1:11: token: [redacted]\nt/a b.py:1:27: token: [redacted]\nt/c.p12: store\n");
  EXPECT_THAT(output_of("lockstep scan --rules rules.toml t --show-secrets"),
              HasSubstr(":1:27: token: tk_91xq\n"));
  EXPECT_THAT(output_of("lockstep scan --rules rules.toml t --line"),
              HasSubstr(":1:11: token: é key = \"[redacted]\"; pass=\"*******\"\n"));
  for (const std::string form : {"--json --line", "--sarif"})
    EXPECT_THAT(output_of("lockstep scan --rules rules.toml t " + form), Not(HasSubstr("tk_")));
  EXPECT_EQ(output_of("lockstep scan --rules rules.toml t --count"), "3\n");
  EXPECT_EQ(output_of("lockstep scan --rules rules.toml t --occurrences"),
            "t/a b.py: token\nt/c.p12: store\n");
  EXPECT_EQ(sh("lockstep scan --rules rules.toml t --fail-on-match").status, 1);
  const json all = json_of("--rules rules.toml t --json --show-secrets");
  EXPECT_EQ(all["matches"][0], json::parse(R"({"file":"t/a b.py","rule":"token","start":10,"end":17,"line":1,
      "column":11,"text":"tk_8fj2","match_start":3,"match_end":18,"entropy":2.8074})"));
  EXPECT_EQ(all["skipped"], 2);
  EXPECT_THAT(sh("lockstep scan --rules rules.toml t/e.lock").err, HasSubstr("no file was scanned"));
  expect_refusal("lockstep scan --rules rules.toml t/vendor", "leave out every file");
}

TEST_F(ScanRules, ExtendsAnotherFile) {
  write("more.toml", R"([extend]
path = "rules.toml"
disabledRules = ["store"]
[[rules]]
ID = "token"
entropy = 0.5
[[allowlists]]
targetRules = ["token"]
regexTarget = "match"
regexes = ["^pass"]
)");
  EXPECT_EQ(output_of("lockstep scan --rules more.toml t --show-secrets"),
            "t/a b.py:1:11: token: tk_8fj2\nt/a b.py:4:6: token: tk_kkkkkk\n");
  write("loop.toml", "[extend]\npath = 'loop.toml'\n[[rules]]\nid = 'a'\nregex = 'zzz'\n");
  EXPECT_THAT(sh("lockstep scan --rules loop.toml t").err, HasSubstr("followed only twice"));
}

TEST_F(ScanRules, RefusesWhatItWouldMisread) {
  const auto refused = [&](const std::string& text, const std::string& cause) {
    write("bad.toml", text);
    expect_refusal("lockstep scan --rules bad.toml t", cause);
  };
  const std::string rule = "[[rules]]\nid = 'a'\nregex = 'x'\n";
  refused(rule + "[[rules.required]]\nid = 'b'\n",
          "bad.toml:4:9: error L021: the key `required` is not supported");
  refused(rule + "entropy = '3'\n", "wrong kind");
  refused(rule + "secretGroup = -1\n", "wrong kind");
  refused(rule + "secretGroup = 1\n", "group 1 is reported");
  refused(rule + "[rules.allowlist]\nregexTarget = 'all'\nregexes = ['x']\n", "no target `all`");
  refused(rule + "[[allowlists]]\ntargetRules = ['b']\npaths = ['x']\n", "no rule `b`");
  refused("[extend]\nuseDefault = true\n", "default rules");
  refused("[extend]\npath = 'absent'\n", "no file `absent`");
  refused("a\\d+\n", "not TOML");
  refused("", "holds no rule");
  refused(rule + "path = '*.txt'\n", "written as a glob");
  refused(rule + "\npath = 'a('\n", "bad.toml:5:2: error L010");
  refused("[extend]\npath = 'rules.toml'\n[[rules]]\nid = 'token'\npath = 'a('\n",
          "bad.toml:5:2: error L010");
  refused(rule + "[rules.allowlist]\nregexes = ['']\n", "allow everything");
  write("bad.toml", rule + "[allowlist]\nregexes = ['hunter2(']\n");
  EXPECT_THAT(sh("lockstep scan --rules bad.toml t --redact").err,
              ::testing::AllOf(HasSubstr("L010"), Not(HasSubstr("hunter2"))));
  std::string deep;
  while (deep.size() < 400'000) deep += "a.";
  refused(deep + "a = 1", "dots");
  expect_refusal("lockstep scan --rules rules.toml -e a t", "exclude each other");
}

TEST_F(ScanRules, ReportsAllBadPatternsAtOnce) {
  write("patterns", "a(\nfine\nb*\n");
  for (const std::string more : {"", " --redact"}) {
    const Outcome outcome = sh("lockstep scan -f patterns t --json" + more);
    EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("patterns:1:2"), HasSubstr("patterns:3:1")));
    EXPECT_EQ(json::parse(outcome.out)["error"]["code"], "L010");
    EXPECT_EQ(json::parse(outcome.out)["errors"][1]["code"], "L012");
  }
}

TEST_F(ScanRules, WritesSarif) {
  const json run = json_of("--rules rules.toml ./t --sarif").at("runs").at(0);
  EXPECT_EQ(run["results"][0], json::parse(R"({"ruleId":"token","message":{"text":"A {{token}}"},"locations":[
      {"physicalLocation":{"artifactLocation":{"uri":"t/a%20b.py"},
       "region":{"startLine":1,"endLine":1,"startColumn":10,"endColumn":17}}}]})"));
  EXPECT_FALSE(run["results"][2]["locations"][0]["physicalLocation"].contains("region"));
  EXPECT_EQ(run["tool"]["driver"]["rules"][0]["properties"]["tags"], json::array({"a"}));
  const Outcome partly = sh("lockstep scan -e 'tk_7+' t absent --sarif");
  const json failed = json::parse(partly.out).at("runs").at(0);
  EXPECT_EQ(partly.status, 2);
  EXPECT_EQ(failed["invocations"][0]["executionSuccessful"], false);
  EXPECT_EQ(failed["results"][0]["locations"][0]["physicalLocation"]["region"]["snippet"]["text"], "tk_77");
}

TEST_F(ScanRules, WarnsInSarifIfEveryNamedFileIsLeftOut) {
  const auto notifications = [&](const std::string& paths) {
    const Outcome outcome = sh("lockstep scan --rules rules.toml --sarif " + paths);
    EXPECT_EQ(outcome.status, 0);
    return json::parse(outcome.out).at("runs").at(0).at("invocations").at(0).at("toolExecutionNotifications");
  };
  const json all = notifications("t/e.lock rules.toml");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0]["level"], "warning");
  EXPECT_THAT(all[0]["message"]["text"].get<std::string>(), HasSubstr("no file was scanned"));
  EXPECT_EQ(notifications("t/e.lock t/c.p12"), json::array());
}

TEST_F(ScanRules, RefusesAMatchThatTakesTooMuchMemory) {
  // Each of the 5,000 forks needs a bit for every byte from the start of the match.
  write("wide.toml", "[[rules]]\nid = 'wide'\nregex = 'a+b{0,5000}c'\n");
  const std::string ending = std::string(5000, 'b') + "c";
  write("short", std::string(1000, 'a') + ending);
  write("long", std::string(1 << 20, 'a') + ending);
  EXPECT_EQ(output_of("lockstep scan --rules wide.toml short --count"), "1\n");
  expect_refusal("lockstep scan --rules wide.toml long", "L023");
}

TEST_F(ScanRules, ShowsLinesAndColours) {
  write("text", "\tone id=1 two\r\n" + std::string(300, 'a') + "id=2" + std::string(300, 'b'));
  EXPECT_EQ(output_of("lockstep scan -e 'id=.' text --line"),
            "text:1:6: id=.: \tone id=1 two\ntext:2:301: id=.: ..." + std::string(256, 'a') + "id=2" +
                std::string(256, 'b') + "...\n");
  EXPECT_EQ(output_of("lockstep scan -e one text --color always"),
            "\x1B[35mtext\x1B[0m:1:2: \x1B[36mone\x1B[0m: \x1B[1;31mone\x1B[0m\n");
  expect_refusal("lockstep scan -e one text --color yes", "auto, always or never");
  expect_refusal("lockstep scan -e one text --line --redact", "exclude each other");
}

TEST_F(ScanRules, ChargesNothingToAPatternThatIsNeverTried) {
  sh("yes 'some words here' | head -n 2000 > text; (echo here; seq -f 'absent%g' 100 139) > list");
  const json profile =
      json::parse(output_of("lockstep scan --literals list text --count --json --profile")).at("profile");
  ASSERT_FALSE(profile.empty());
  for (const json& row : profile) EXPECT_EQ(row["places"], row["pattern"] == 0 ? 2000 : 0) << row;
}

TEST_F(ScanRules, NamesTheCostliestFirst) {
  sh("yes 'some words here' | head -n 2000 > text");
  const json profile = json_of("-e absent -e here -e '[a-z]+ ' text --count --json --profile").at("profile");
  ASSERT_EQ(profile.size(), 2);
  EXPECT_EQ(profile[0]["pattern"], 2);
  EXPECT_EQ(profile[1]["places"], 2000);
  EXPECT_THAT(sh("lockstep scan --rules rules.toml t --profile").err, HasSubstr("  token\n"));
}

}  // namespace
}  // namespace lockstep::testing
