#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Opt : public ShellTest {
 protected:
  Opt() {
    write("k.lk", "kernel k(x: u32, out: out u32[1]) { let unused = x / 3; out[0] = (1 + 2) * (x + 0); }");
  }
};

TEST_F(Opt, PrintsAKernelThatItLeavesAlone) {
  const std::string text = output_of("lockstep opt k.lk");
  EXPECT_EQ(text, "kernel k(x: u32, out: out u32[1]) workgroup(256) {\n  out[0] = x * 3;\n}\n");
  write("again.lk", text);
  EXPECT_EQ(output_of("lockstep opt again.lk --device reference"), text);
}

TEST_F(Opt, RunsTheChosenPasses) {
  const std::string text = output_of("lockstep opt k.lk --passes fold,dead");
  EXPECT_THAT(text, HasSubstr("out[0] = 3 * (x + 0);"));
  EXPECT_THAT(text, Not(HasSubstr("/ 3")));
  EXPECT_THAT(output_of("lockstep opt k.lk --passes limits"), HasSubstr("/ 3"));
  expect_refusal("lockstep opt k.lk --passes fold,cse", "there is no pass `cse`");
}

TEST_F(Opt, ReportsEachPass) {
  const Outcome outcome = sh("lockstep opt k.lk --stats");
  EXPECT_EQ(outcome.out, output_of("lockstep opt k.lk"));
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("\nfold +1 +[0-9.]+\n"));
  EXPECT_THAT(output_of("lockstep opt k.lk --stats --json"), HasSubstr("\"simplify\""));
}

TEST_F(Opt, PrintsNoMoreStatementsThanTheLimit) {
  std::string source = "kernel k(out: inout u32[]) {\n";
  for (u32 i = 0; i < 100'000; ++i) source += i < 2 ? "out[0] = gid.x * 3;\n" : "return;\n";
  write("full.lk", source + "}\n");
  const Outcome outcome =
      sh("lockstep opt full.lk --passes number --device reference > out.lk && lockstep check out.lk");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("`number` is left out"));
}

TEST_F(Opt, RunTakesEitherChoice) {
  for (const std::string choice : {"--optimize", "--no-optimize"})
    EXPECT_THAT(output_of("lockstep run k.lk x=14 --device cpu " + choice), HasSubstr("42"));
  expect_refusal("lockstep run k.lk x=1 --optimize --no-optimize", "exclude each other");
}

}  // namespace
}  // namespace lockstep::testing
