#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class CheckCommand : public ShellTest {
 protected:
  CheckCommand() {
    write("shift.lk",
          "kernel shift(x: inout u32[]) workgroup(4) {\n  let v = x[gid.x ^ 1];\n  x[gid.x] = v + 1;\n}\n");
  }
};

TEST_F(CheckCommand, OnlyValidatesWithoutInputs) {
  EXPECT_THAT(output_of("lockstep check shift.lk"), HasSubstr("`shift` is valid; give its inputs"));
  EXPECT_TRUE(nlohmann::json::parse(output_of("lockstep check shift.lk --json")).at("findings").empty());
  write("bad.lk", "kernel k(x: inout u32[]) { if lid.x < 50 { barrier(); } }");
  expect_refusal("lockstep check bad.lk", "V010");
  expect_refusal("lockstep check examples/xor.lk a=1", "`b`");
  expect_refusal("lockstep check examples/hash.lk zeros=31 keys=1 --steps 1000", "after 1000 steps", 3);
}

TEST_F(CheckCommand, ARaceIsStatusOne) {
  const Outcome text = sh("lockstep check shift.lk x=1,2,3,4");
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out, HasSubstr("    2 |   let v = x[gid.x ^ 1];"));
  EXPECT_THAT(text.out, HasSubstr("    3 |   x[gid.x] = v + 1;"));

  const Outcome json = sh("lockstep check shift.lk x=1,2,3,4 --json");
  EXPECT_EQ(json.status, 1);
  const nlohmann::json findings = nlohmann::json::parse(json.out).at("findings");
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].at("kind"), "race");
  EXPECT_EQ(findings[0].at("line"), 3);
  EXPECT_EQ(findings[0].at("other").at("line"), 2);
  EXPECT_EQ(findings[0].at("other").at("invocation").dump(), "[1,0,0]");
  EXPECT_EQ(findings[1].at("kind"), "order");
}

TEST_F(CheckCommand, RunsAKernelThatNeedsNoInputsOnTheGivenGrid) {
  write("ids.lk", "kernel k(o: out u32[1]) { o[0] = wid.x; }");
  EXPECT_THAT(output_of("lockstep check ids.lk"), HasSubstr("no race"));
  EXPECT_EQ(sh("lockstep check ids.lk --grid 2").status, 1);
}

TEST_F(CheckCommand, BoundsAreStatusZero) {
  EXPECT_THAT(output_of("lockstep check examples/xor.lk a=1,2,3 b=3,3,3"),
              HasSubstr("warning bounds: invocation 3 writes element 3 of `out`, whose length is 3"));
}

TEST_F(CheckCommand, FindsNothingInTheExamples) {
  output_of("seq 5000 > numbers.txt && seq 30000 > text.txt");
  for (const std::string arguments :
       {"histogram.lk data=@text.txt", "hash.lk zeros=4 keys=@numbers.txt",
        "mandelbrot.lk width=70 height=9 limit=20",
        "matmul.lk m=100 n=100 k=50 a=@numbers.txt b=@numbers.txt",
        "stencil.lk width=500 height=10 rate=0.25 heat=@numbers.txt",
        ("material_points.lk cells=16 dt=0.001 position=0.5,0.5,0.52,0.5 "
         "velocity=1,0,-1,0 gradient=0,0,0,0,0,0,0,0 strain=1,0,0,1,1,0,0,1")}) {
    EXPECT_THAT(output_of("lockstep check --json examples/" + arguments),
                ::testing::Not(HasSubstr("\"kind\"")));
  }
}

}  // namespace
}  // namespace lockstep::testing
