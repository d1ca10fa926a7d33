// What the kernel language promises of the commands: whole launches, stored kernels, and names that stay
// text.
#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

using KernelLanguage = ShellTest;

TEST_F(KernelLanguage, ADefaultLaunchThatLeavesWorkIsRefused) {
  const std::string header = "kernel k(x: in u32[], n: out u32[1])";
  const std::string body = " { if gid.x < len(x) { atomic_add(n[0], x[gid.x]); } }";
  write("sum.lk", header + body);
  write("fixed.lk", header + " threads(len(x))" + body);
  output_of("yes 1 | head -10000 > ones.txt");
  for (const std::string command : {"run", "run --verify", "run --repeat 2", "check"})
    expect_refusal("lockstep " + command + " sum.lk x=@ones.txt", "`threads(len(x))`");
  EXPECT_EQ(output_of("lockstep run fixed.lk x=@ones.txt"), "n = [10000]\n");
  EXPECT_EQ(output_of("lockstep run sum.lk x=@ones.txt --grid 40"), "n = [10000]\n");
}

TEST_F(KernelLanguage, FailuresOfEachFormatAreReplayed) {
  for (const std::string name : {"wrapping-1.failure", "wrapping-2.failure"}) {
    EXPECT_THAT(output_of("lockstep conform --replay \"$SOURCE\"/tests/stored/" + name + " --json"),
                HasSubstr(R"("replayed":1)"));
  }
  // The file needs its upgrade: its text is no kernel of today's language.
  expect_refusal("lockstep check \"$SOURCE\"/tests/stored/wrapping-1.failure", "P003");
}

TEST_F(KernelLanguage, NamesAndTrapTextsCannotDriveATerminal) {
  const std::string controls = R"(\x1b[31m\xc2\x9b\x9b\x07\r\x7f)";
  const auto with_controls = [&](std::string source) {
    for (std::size_t at = source.find('@'); at != std::string::npos; at = source.find('@'))
      source.replace(at, 1, controls);
    return source;
  };
  write("racy.lk", with_controls(R"(const `t@`: u32[] = [1, 2];
    kernel `k@`(`r@`: out u32[1]) { shared `s@`: u32[2]; var `v@` = `t@`[gid.x]; `s@`[gid.x] = 1; `r@`[0] = `v@`; })"));
  write("trap.lk", with_controls(R"(kernel `k@`() { trap("stop@"); })"));
  write("input.lk", with_controls("kernel `k@`(`n@`: u32) { }"));
  write("unknown.lk", with_controls("kernel k(`counts@`: u32) { let x = `cuonts@`; }"));
  write("mixed.lk", "kernel k(`n\x1b[31m`: u32) { let x = `n\x1b[31m` * 0.5; } // \x1b[2J\xc2\x9b");
  write("two.lk", with_controls("kernel `a@`() { } kernel `b@`() { }"));
  for (const std::string file : {"racy.lk", "trap.lk", "input.lk", "unknown.lk", "mixed.lk", "two.lk"}) {
    for (const std::string command : {"check", "check --json", "run", "run --json", "run --verify", "opt",
                                      "opt --json", "emit --target llvm", "emit --target ptx"}) {
      const Outcome outcome = sh(std::string("lockstep ").append(command).append(" ").append(file));
      const std::string shown = outcome.out + outcome.err;
      EXPECT_LE(outcome.status, 2) << shown;
      EXPECT_EQ(shown.find_first_of("\x1b\x9b\x07\r\x7f"), std::string::npos) << command << ' ' << file;
    }
  }
  EXPECT_THAT(output_of("lockstep check input.lk"), HasSubstr(R"(`k\x1B[31m)"));
}

}  // namespace
}  // namespace lockstep::testing
