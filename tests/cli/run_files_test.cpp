// The files of `run`: what its results may replace, who may read them, and inputs that change under it.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class RunFiles : public ShellTest {
 protected:
  RunFiles() {
    write("k.lk", "kernel k(a: in u32[], b: out u32[len(a)]) threads(len(a)) { b[gid.x] = a[gid.x] + 1; }");
    output_of("chmod 644 k.lk");
  }

  void expect_kept(const std::string& file, const std::string& command, const std::string& cause) const {
    const std::string before = read(file);
    expect_refusal(command, cause);
    EXPECT_EQ(read(file), before) << command;
  }

  /// Runs `change` once the command has read `a.npy`, while it waits for its second input.
  Outcome run_across(const std::string& change, const std::string& arguments) const {
    return sh(fmt::format(R"(rm -f late; mkfifo late; cp first/b.npy a.npy
                             timeout 300 sh -c 'exec 3>late; {}; echo 0 >&3' &
                             lockstep run {} a=@a.npy late=@late)",
                          change, arguments));
  }
};

TEST_F(RunFiles, AResultReplacesNoOtherInput) {
  output_of("lockstep run k.lk a=1,2 --out . && lockstep run k.lk a=1,2 --out . --raw");
  output_of("ln b.npy hard.npy && ln -s b.npy soft.npy && ln -s . here");
  for (const char* arguments : {"a=@b.npy --out .", "a=@hard.npy --out .", "a=@soft.npy --out .",
                                "a=@b.npy --out here", "a=@/dev/stdin --out . <b.npy"}) {
    expect_kept("b.npy", fmt::format("lockstep run k.lk {}", arguments), "is also an input");
  }
  expect_kept("b.bin", "lockstep run k.lk a=@b.bin --out . --raw", "is also an input");
  output_of("mkdir links && ln -s ../k.lk links/b.bin");
  expect_kept("k.lk", "lockstep run k.lk a=1 --out links --raw", "is also an input");

  write("both.lk", "kernel k(a: in u32[], b: inout u32[]) threads(len(b)) { b[gid.x] += a[gid.x]; }");
  expect_kept("b.npy", "lockstep run both.lk a=@b.npy b=@b.npy --out .", "is also an input");
}

TEST_F(RunFiles, AResultReplacesNoFileOfAnotherKind) {
  write("b.npy", "my notes");
  expect_kept("b.npy", "lockstep run k.lk a=1 --out .", "is no NumPy array");
  output_of("lockstep scan -e x --save b.bin");
  expect_kept("b.bin", "lockstep run k.lk a=1 --out . --raw", "is a saved graph or matcher");
}

TEST_F(RunFiles, TwoResultsShareNoFile) {
  write("two.lk", "kernel k(a: out u32[1], b: out u32[2]) { }");
  output_of("lockstep run two.lk --out . && ln -sf a.npy b.npy");
  expect_kept("a.npy", "lockstep run two.lk --out .", "are links to one file");
}

TEST_F(RunFiles, ResultsAreNoMoreReadableThanWhatTheyCameFrom) {
  const auto mode_after = [&](const std::string& command) {
    return output_of("umask 022; rm -f b.npy; " + command + " --out . >/dev/null && stat -c %a b.npy");
  };
  write("a.txt", "1 2");
  EXPECT_EQ(mode_after("lockstep run k.lk a=1,2"), "644\n");
  EXPECT_EQ(mode_after("chmod 644 a.txt; lockstep run k.lk a=@a.txt"), "644\n");
  EXPECT_EQ(mode_after("lockstep run k.lk a=@/dev/stdin <a.txt"), "644\n");
  EXPECT_EQ(mode_after("cat a.txt | lockstep run k.lk a=@/dev/stdin"), "600\n");
  EXPECT_EQ(mode_after("chmod 640 a.txt; lockstep run k.lk a=@a.txt"), "640\n");
  EXPECT_EQ(mode_after("chmod 600 a.txt; touch b.npy; lockstep run k.lk a=@a.txt"), "600\n");
  write("key.lk", "const KEY = 7;");
  write("keyed.lk", "import \"key.lk\"; kernel k(b: out u32[1]) { b[gid.x] = KEY; }");
  EXPECT_EQ(mode_after("chmod 644 keyed.lk; chmod 600 key.lk; lockstep run keyed.lk"), "600\n");
  EXPECT_EQ(mode_after("chmod 600 k.lk; lockstep run k.lk a=1,2"), "600\n");
}

TEST_F(RunFiles, AnUpdatedFileKeepsItsShape) {
  write("make.lk", "kernel k(a: out u32[2, 3]) over(i < 2, j < 3) { a[i, j] = j; }");
  write("add.lk", "kernel k(a: inout u32[]) { a[gid.x] += 1; }");
  output_of("lockstep run make.lk --out . && lockstep run add.lk a=@a.npy --out .");
  EXPECT_EQ(output_of("grep -a -c '(2, 3' a.npy"), "1\n");
  EXPECT_EQ(output_of("lockstep run add.lk a=@a.npy"), "a = [2, 3, 4, 2, 3, 4]\n");
}

TEST_F(RunFiles, AnInputThatChangesGivesAnErrorOrItsFirstContents) {
  write("in.lk", R"(kernel k(a: in u32[], late: u32, sum: out u32[1]) threads(len(a)) {
                      if gid.x < len(a) && a[gid.x] != 1 { trap("mixed data"); }
                      atomic_add(sum[0], a[gid.x]); })");
  write(
      "sum.lk",
      "kernel k(a: in u32[], late: u32, sum: out u32[1]) threads(len(a)) { atomic_add(sum[0], a[gid.x]); }");
  write("inout.lk", "kernel k(a: inout u32[], late: u32) threads(len(a)) { a[gid.x] += 1; }");
  output_of(
      "truncate -s 400000 zeros.bin && lockstep run k.lk a=@zeros.bin --out first && "
      "lockstep run k.lk a=@first/b.npy --out second");
  for (const char* change : {"truncate -s 0 a.npy", "truncate -s 400100 a.npy", "cp -p second/b.npy a.npy"}) {
    SCOPED_TRACE(change);
    for (const char* arguments : {"in.lk --device cpu", "sum.lk --device cpu", "sum.lk --device reference"}) {
      const Outcome outcome = run_across(change, fmt::format("{} --out saved --json", arguments));
      EXPECT_EQ(outcome.status, 2) << arguments;
      EXPECT_THAT(outcome.err, HasSubstr("`a.npy` changed while it was being read"));
      EXPECT_EQ(nlohmann::json::parse(outcome.out).at("error").at("code"), "S006");
      EXPECT_FALSE(exists("saved/sum.npy"));
    }
    EXPECT_EQ(run_across(change, "inout.lk --out updated").status, 0);
    EXPECT_TRUE(read("updated/a.npy") == read("second/b.npy"));
  }
  for (const char* change : {"rm a.npy", "cp second/b.npy new.npy; mv new.npy a.npy"}) {
    EXPECT_EQ(run_across(change, "in.lk").out, "sum = [100000]\n") << change;
  }
}

TEST_F(RunFiles, ANumPyArrayOfBytesMayComeThroughAPipe) {
  write("bytes.lk", "kernel k(a: inout u8[]) { }");
  output_of("lockstep run bytes.lk a=7,8 --out .");
  EXPECT_EQ(output_of("cat a.npy | lockstep run bytes.lk a=@/dev/stdin"), "a = [7, 8]\n");
  expect_refusal("head -c 129 a.npy | lockstep run bytes.lk a=@/dev/stdin", "truncated");
  expect_refusal("ulimit -t 30; cat a.npy /dev/zero 2>/dev/null | lockstep run bytes.lk a=@/dev/stdin",
                 "too long");
}

// A power cut then finds each name on an old file or on a whole new one. The kernel cache needs no sync.
TEST_F(RunFiles, ResultsReachTheDiskBeforeTheirNames) {
  write("two.lk", "kernel k(a: out u32[1], b: out u32[2]) { }");
  output_of("lockstep run two.lk --out saved");
  output_of(
      "ASAN_OPTIONS=detect_leaks=0 LOCKSTEP_CACHE_DIR=cache strace -qq -y -o calls -e "
      "'trace=/^(write|rename.*|.*sync)$' "
      "lockstep run two.lk --device cpu --out saved");
  const std::pair<const char*, const char*> meanings[] = {
      {"^write.*/saved/", "write "},       {"^fsync.*/saved/", "sync-file "},
      {"^fsync.*/saved>", "sync-folder "}, {"^rename.*\"saved/", "rename "},
      {"^rename.*\"cache/", "cache "},     {"^[a-z]*sync", "other-sync "},
  };
  std::istringstream calls(read("calls"));
  std::string order;
  for (std::string call; std::getline(calls, call);) {
    const auto* found = std::ranges::find_if(meanings, [&](const auto& one) {
      return ::testing::Value(call, ::testing::ContainsRegex(one.first));
    });
    if (found != std::end(meanings)) order += found->second;
  }
  EXPECT_EQ(order,
            "cache write write write write sync-file sync-file rename sync-folder rename sync-folder ");
}

TEST_F(RunFiles, AFailedSyncLeavesTheOldResult) {
  output_of("lockstep run k.lk a=1 --out .");
  expect_kept("b.npy",
              "ASAN_OPTIONS=detect_leaks=0 strace -qq -o calls -e inject=fsync:error=ENOSPC lockstep run "
              "k.lk a=2 --out .",
              "No space left");
}

}  // namespace
}  // namespace lockstep::testing
