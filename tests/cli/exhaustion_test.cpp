// Every command when memory or the disk runs out, when its reader leaves, and when it is killed.
#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/shell.h"
#include "helpers/sanitized.h"
#include "vyre/encoder.h"

namespace lockstep::testing {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;

const std::string commands[] = {
    "run chain.lk a=@numbers.txt --device cpu",
    "run examples/histogram.lk data=@numbers.txt --device cpu --verify",
    "check examples/histogram.lk data=@chain.lk",
    "emit chain.lk --target llvm",
    "emit chain.lk --target ptx",
    "emit chain.lk --target spirv",
    "opt chain.lk --device cpu",
    "import add.vir",
    "reach edges.txt --from 1 --list --device cpu",
    "scan -f patterns.txt numbers.txt --device cpu",
    "conform --op not.bool --programs 1 --device cpu",
};

class Exhaustion : public ShellTest {
 protected:
  Exhaustion() {
    std::string chain = "kernel k(a: inout u32[]) { var x = a[gid.x];\n";
    for (int i = 0; i < 200; ++i) chain += fmt::format("x = (x ^ (x >> {})) * 3 + {};\n", i % 31 + 1, i);
    write("chain.lk", chain + "a[gid.x] = x; }");
    write("add.vir", encode_vyre("1 | a:rw:U32:2 | (Store a gx (Add (Load a gx) 1))"));
    write("patterns.txt", "77[0-4]+\n123\n");
    output_of("seq 100000 >numbers.txt && seq 2 100001 | paste numbers.txt - >edges.txt");
  }

  /// With a kernel cache that is empty.
  static std::string fresh(const std::string& command) {
    return "rm -rf cache; LOCKSTEP_CACHE_DIR=cache lockstep " + command;
  }
};

TEST_F(Exhaustion, AnyCapOnMemoryGivesTheResultOrAClearError) {
#ifdef LOCKSTEP_SANITIZED
  GTEST_SKIP() << "a sanitizer reserves terabytes of addresses";
#endif
  const auto capped = [&](u64 kibibytes, const std::string& command) {
    return sh(fmt::format("ulimit -c 0; ulimit -v {}; {}", kibibytes, fresh(command)));
  };
  u64 least = 1 << 21;  // To start at all.
  for (u64 step = least / 2; step >= 128; step /= 2) {
    if (capped(least - step, "--version").status == 0) least -= step;
  }
  least += 128;

  u32 refusals = 0;
  for (const std::string& command : commands) {
    Outcome outcome;
    for (u64 spare = 256; spare < 1 << 21; spare *= 2) {
      SCOPED_TRACE(fmt::format("{} with {} KiB to spare", command, spare));
      outcome = capped(least + spare, command + " --threads 2 --json");
      if (outcome.status == 0) break;
      ++refusals;
      ASSERT_EQ(outcome.status, 2) << outcome.err;
      EXPECT_THAT(outcome.err, AnyOf(HasSubstr("S005"), HasSubstr("U007")));
      const nlohmann::json error = nlohmann::json::parse(outcome.out).at("error");
      EXPECT_THAT(outcome.err, HasSubstr(error.at("fix").get<std::string>()));
    }
    ASSERT_EQ(outcome.status, 0) << command;
    nlohmann::json found = nlohmann::json::parse(outcome.out);
    nlohmann::json expected = nlohmann::json::parse(output_of("lockstep " + command + " --threads 2 --json"));
    found.erase("seconds");
    expected.erase("seconds");
    EXPECT_TRUE(found == expected) << command;
  }
  EXPECT_GT(refusals, std::size(commands));
  EXPECT_FALSE(exists("lockstep-regressions")) << "a lack of memory is no fault of the device's";
}

TEST_F(Exhaustion, AFullDiskUnderStandardOutputIsAnError) {
  for (const std::string& command : commands) expect_refusal("lockstep " + command + " >/dev/full", "U006");
}

// The shell holds the pipe's only reading end, and closes it first.
constexpr std::string_view closed_pipe_on_4 = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; ";

TEST_F(Exhaustion, AClosedPipeChangesNoStatus) {
  const auto status_of = [&](const std::string& command) {
    return sh(fmt::format("{}lockstep {} >&4 2>&4", closed_pipe_on_4, command)).status;
  };
  for (const std::string& command : commands)
    output_of(fmt::format("{}lockstep {} >&4", closed_pipe_on_4, command));
  write("spaced.txt", "123 \n");
  write("race.lk", "kernel k(a: out u32[1]) { a[0] = lid.x; }");
  EXPECT_EQ(status_of("opt examples/xor.lk --stats"), 0);
  EXPECT_EQ(status_of("scan -f spaced.txt numbers.txt"), 2);
  EXPECT_EQ(status_of("scan -f patterns.txt missing.txt"), 2);
  EXPECT_EQ(status_of("check race.lk"), 1);
  EXPECT_EQ(status_of("run missing.lk --json"), 2);
}

TEST_F(Exhaustion, AFullDiskLeavesOldFilesAsTheyWere) {
  write("two.lk", "kernel k(a: out u32[1], b: out u32[1000]) { }");
  write("small.lk", "kernel k(a: out u32[2], b: out u32[2]) { }");
  output_of(
      R"(lockstep run small.lk --out old && echo 1 2 >edge.txt && lockstep reach edge.txt --save old/graph &&
               lockstep scan -e x --save old/matcher && lockstep conform --op not.bool --junit old/report)");
  const std::string look = "ls -A old && cat old/*";
  const std::string before = output_of(look);
  for (const char* command : {"run two.lk --out old", "reach edges.txt --save old/graph",
                              "scan -F -f numbers.txt --save old/matcher",
                              "conform --op 'not.*' --op 'and.*' --junit old/report >/dev/null"}) {
    expect_refusal(fmt::format("ulimit -f 1; lockstep {}", command), "cannot write `old/");
    EXPECT_TRUE(output_of(look) == before) << command;
  }
}

TEST_F(Exhaustion, AFileThatCannotBeWrittenIsRefusedBeforeTheWork) {
  expect_refusal("lockstep reach missing.txt --save nowhere/saved", "nowhere/saved");
  expect_refusal("lockstep conform --op not.bool --junit nowhere/report.xml", "nowhere/report.xml");
}

TEST_F(Exhaustion, AFullKernelCacheCostsNothingButTime) {
  const std::string run = "run chain.lk a=1,2 --device cpu";
  const std::string expected = output_of(fresh(run));
  EXPECT_NE(output_of("ls -A cache"), "");
  EXPECT_EQ(output_of("ulimit -f 1; " + fresh(run)), expected);
  EXPECT_EQ(output_of("ls -A cache"), "");
}

// The second result goes to a pipe, which holds the command up once the first is written.
TEST_F(Exhaustion, AKillAmidTheResultsLeavesTheOldOnes) {
  write("two.lk", "kernel k(a: out u32[1000], b: out u32[1000000]) { }");
  EXPECT_EQ(sh(R"(mkdir old; printf '\223NUMPY kept' >old/a.npy; mkfifo old/b.npy; exec 3<>old/b.npy
                  lockstep run two.lk --out old &
                  timeout 300 head -c 1 <&3 >/dev/null; kill -9 $!; wait $!)")
                .status,
            128 + SIGKILL);
  EXPECT_EQ(read("old/a.npy"), "\223NUMPY kept");
}

}  // namespace
}  // namespace lockstep::testing
