// Which files `scan` reads, and how it reads them.
#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

class ScanFiles : public ShellTest {
 protected:
  ScanFiles() {
    sh("mkdir -p x/build/repo; cd x/build/repo; mkdir -p build src/build src/deep/er;"
       "for name in .env a.ts build/b.js src/a.js src/build/c.txt src/deep/er/d.js; do echo key >$name; "
       "done");
  }

  /// The files that are scanned, below the repository and with spaces between them.
  std::string chosen(const std::string& globs) const {
    return output_of("cd x/build/repo; lockstep scan -e key --occurrences " + globs +
                     R"( "$PWD" | sed "s|^$PWD/||; s|: key||" | paste -sd ' ' | tr -d '\n')");
  }
};

TEST_F(ScanFiles, GlobsMeanWhatTheyMeanToRipgrep) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--exclude 'build/*'", ".env a.ts src/a.js src/build/c.txt src/deep/er/d.js"},
      {"--exclude /build", ".env a.ts src/a.js src/build/c.txt src/deep/er/d.js"},
      {"--exclude build", ".env a.ts src/a.js src/deep/er/d.js"},
      {"--exclude '**/build/**' --exclude a.ts/ --exclude er/", ".env a.ts src/a.js"},
      {"--include 'src/**/*.js'", "src/a.js src/deep/er/d.js"},
      {"--include 'src/*.js'", "src/a.js"},
      {"--include './src/*.js'", "src/a.js"},
      {"--include '*.{js,ts}'", "a.ts build/b.js src/a.js src/deep/er/d.js"},
      {"--include '{build,src/{build,deep}}/**'", "build/b.js src/build/c.txt src/deep/er/d.js"},
      {"--include '*env' --include '[!a-c].?s'", ".env src/deep/er/d.js"},
      {"--include '*.js' --include '!src/**' --include a.js", "build/b.js src/a.js"},
      {"--include '!*.js'", ".env a.ts src/build/c.txt"},
      {"--exclude deep --include '*.js' --exclude b.js", "src/a.js"},
  };
  for (const auto& [globs, files] : cases) EXPECT_EQ(chosen(globs), files) << globs;
}

TEST_F(ScanFiles, ANamedPathIsScannedWhateverTheGlobsSay) {
  EXPECT_EQ(output_of("lockstep scan -e key --count --exclude '*.ts' --exclude repo x/build/repo/a.ts"),
            "1\n");
  EXPECT_EQ(output_of("lockstep scan -e key --count --exclude repo x/build/repo"), "6\n");
}

TEST_F(ScanFiles, MalformedGlobsAreRefused) {
  for (const char* glob : {"'*.{js'", "'a}'", "'[a'", "'a\\'"})
    expect_refusal("lockstep scan -e key x --include "s + glob, "stray");
  expect_refusal("lockstep scan -e key x --exclude ''", "names nothing");
  expect_refusal("lockstep scan -e key x --exclude '!a.ts'", "take back");
  expect_refusal("lockstep scan -e key x --include '{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}'",
                 "alternatives");
}

TEST_F(ScanFiles, SelectingNoFileIsAnError) {
  sh("mkdir empty");
  expect_refusal("lockstep scan -e key --fail-on-match --include '*.py' x", "select no file");
  expect_refusal("lockstep scan -e key --count --include src x", "`src/**`");
  expect_refusal("lockstep scan -e key empty", "no file");
  expect_refusal(": | lockstep scan -e key --files-from -", "no file");
  expect_refusal(": | lockstep scan -e key --include '*.js'", "no folder");
  expect_refusal("lockstep scan -e key </dev/null", "no PATH");
  expect_refusal("echo key | lockstep scan -e key --save saved --fail-on-match", "scans nothing");
  EXPECT_THAT(sh("lockstep scan -e key --json empty").out, ::testing::Not(HasSubstr("matches")));
  EXPECT_EQ(output_of("lockstep scan -e key --count empty x"), "6\n");
}

TEST_F(ScanFiles, ListsNameFilesByLineOrByNul) {
  for (const char* name : {"a b", "two\nlines", "-", "c"}) write(name, "key");
  const std::string rows = "a b: key\n./-: key\nc: key\n";
  for (const std::string& list : {"a b\n-\nc\n"s, "\xEF\xBB\xBF"s + "a b\r\n\r\n-\r\nc", "a b\0-\0c\0"s,
                                  "\xFF\xFE"s + "a\0 \0b\0\r\0\n\0-\0\n\0c\0"s}) {
    write("list", list);
    EXPECT_EQ(output_of("lockstep scan -e key --occurrences --files-from list"), rows);
  }
  EXPECT_EQ(output_of("printf 'two\\nlines\\0' | lockstep scan -e key --occurrences c --files-from -"),
            "c: key\ntwo\\x0Alines: key\n");
  EXPECT_EQ(output_of("find x | lockstep scan -e key --count --files-from -"), "6\n");
  EXPECT_EQ(sh("printf 'c\\nabsent' | lockstep scan -e key --files-from -").status, 2);
  expect_refusal("echo 'c ' | lockstep scan -e key --files-from -", "space at the end");
  write("wide", "c\0\n\0"s);
  expect_refusal("lockstep scan -e key --files-from wide", "UTF-16");
  expect_refusal("echo c | lockstep scan -e key --files-from - -", "both");
}

TEST_F(ScanFiles, AQuotedPathFromGitNamesItsFlag) {
  write("list", "\"caf\\303\\251.txt\"\n");
  expect_refusal("lockstep scan -e key --files-from list", "`-z`");
}

TEST_F(ScanFiles, PatternsMayComeFromStandardInput) {
  EXPECT_EQ(output_of("printf 'zzz\\nkey\\n' | lockstep scan -f - --count x"), "6\n");
  expect_refusal("echo key | lockstep scan -f -", "both patterns and the text");
  expect_refusal("echo key | lockstep scan --literals - --files-from -", "both literals and a list");
}

TEST_F(ScanFiles, PatternsThatWouldSilentlyMissAreRefused) {
  expect_refusal("lockstep scan -e 'zzz\nkey' x", "`-f FILE`");
  expect_refusal("lockstep scan -F -e 'zzz\nkey' x", "line feed");
  write("latin", "passw\xF6rt\n");
  write("escaped", "passw\\xF6rt\n");
  expect_refusal("lockstep scan -f latin x", "not UTF-8");
  EXPECT_EQ(output_of("lockstep scan -f escaped --literals latin --count latin"), "2\n");
}

TEST_F(ScanFiles, OtherDialectsGetAFixThatWorks) {
  write("text", "aöb\n");
  expect_refusal("lockstep scan -e '(?u)a.b' text", "`é{0}`");
  EXPECT_EQ(output_of("lockstep scan -e 'é{0}a.b' --count text"), "1\n");
  expect_refusal(R"(lockstep scan -e 'b\Z' text)", R"(`\n?\z`)");
  EXPECT_EQ(output_of(R"(lockstep scan -e 'b\n?\z' --count text)"), "1\n");
}

TEST_F(ScanFiles, AByteOrderMarkSaysHowFilesAndPipesAreDecoded) {
  write("text", "TOKEN=abc\r\n  tk_12345678\r\n");
  const std::string scan = R"( | lockstep scan -e 'tk_\d{8}' -e '^TOKEN=\w+$')";
  for (const std::string encoding : {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"}) {
    sh(R"(printf '\357\273\277' | cat - text | iconv -f UTF-8 -t )" + encoding + " >marked");
    EXPECT_EQ(output_of("cat marked" + scan),
              "-:1:1: ^TOKEN=\\w+$: TOKEN=abc\n-:2:3: tk_\\d{8}: tk_12345678\n");
    EXPECT_EQ(output_of(":" + scan + " marked --count"), "2\n") << encoding;
  }
}

TEST_F(ScanFiles, AFileThatIsNotWhatItsMarkSaysIsReported) {
  write("binary", "\xFF\xFE\x01\xDC key");
  const Outcome outcome = sh("lockstep scan -e key --count binary x");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "6\n");
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("UTF-16LE"), HasSubstr("--raw")));
  EXPECT_EQ(output_of("lockstep scan -e key --raw binary"), "binary:1:6: key: key\n");
}

TEST_F(ScanFiles, ManyFilesGiveTheSameRowsOnAnyNumberOfThreads) {
  sh("mkdir -p many/a many/b; seq 900 | sed 's/^/key/' >all; split -l 3 all many/a/; split -l 9 all many/b/;"
     "ln -s ../all many/link; printf '[[rules]]\\nid = \"r\"\\nregex = \"key[0-9]+\"\\n' >rules.toml");
  for (const std::string search : {"-e 'key[0-9]+'", "--rules rules.toml --show-secrets"}) {
    const std::string scan = "lockstep scan " + search + " many x/build/repo/a.ts - many/link <all";
    const std::string rows = output_of(scan + " --threads 1");
    EXPECT_EQ(std::ranges::count(rows, '\n'), 3600);
    EXPECT_EQ(output_of(scan), rows);
    // Few descriptors are enough, and the output is not scanned.
    EXPECT_EQ(
        output_of("(ulimit -n 32; " + scan + " --threads 8 >many/b/out); cat many/b/out; rm many/b/out"),
        rows);
  }
}

// The writer keeps the pipe open until the row has been read, so a row that waits for the end never comes.
TEST_F(ScanFiles, RowsFromAPipeComeBeforeItsEnd) {
  const auto first_bytes = [&](const std::string& arguments, u32 count) {
    return output_of("rm -f seen; mkfifo seen; (echo abc 42; cat seen; :) | timeout 300 lockstep scan " +
                     arguments + " | (head -c " + std::to_string(count) + "; : >seen; cat >/dev/null)");
  };
  EXPECT_EQ(first_bytes("-e abc", 16), "-:1:1: abc: abc\n");
  EXPECT_EQ(first_bytes("-e '[0-9]+$'", 19), "-:1:5: [0-9]+$: 42\n");
  EXPECT_EQ(first_bytes("-e abc --json --ends", 44), R"({"matches":[{"file":"-","pattern":0,"end":3})");
  EXPECT_EQ(first_bytes("-e key x/build/repo/a.ts -", 32), "x/build/repo/a.ts:1:1: key: key\n");
}

TEST_F(ScanFiles, SavingReplacesOnlyASavedMatcher) {
  for (const char* name : {"p.txt", "a.txt", "b.txt"}) write(name, "key\n");
  expect_refusal("lockstep scan -f p.txt --save p.txt", "no saved matcher");
  expect_refusal("lockstep scan -e x --save a.txt b.txt", "no saved matcher");
  EXPECT_EQ(read("p.txt") + read("a.txt"), "key\nkey\n");
  output_of("lockstep scan -e x --save saved && lockstep scan -e key --save saved");
  EXPECT_EQ(output_of("lockstep scan --load saved --count b.txt"), "1\n");
}

TEST_F(ScanFiles, ASavedMatcherIsAsPrivateAsItsPatterns) {
  EXPECT_EQ(output_of("umask 022; echo a >open; echo b >secrets; chmod 600 secrets;"
                      "lockstep scan -f open --save one; cp one two;"
                      "lockstep scan -f open --literals secrets --save two;"
                      "lockstep scan --load two --save three; stat -c %a one two three"),
            "644\n600\n600\n");
}

}  // namespace
}  // namespace lockstep::testing
