#include <nlohmann/json.hpp>

#include "cli/shell.h"
#include "vyre/encoder.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class VyreFiles : public ShellTest {
 protected:
  VyreFiles() {
    write("add.vir", encode_vyre("2 | u32:ro:U32:3 if:wo:U32:4:range=4..16 s:rw:U32:2:range=0..4 |"
                                 "(Region add {(Store if gx (Add (Load u32 gx) (Add 1 2)))})"));
  }
};

TEST_F(VyreFiles, RunKeepsNamesGridAndRanges) {
  EXPECT_EQ(output_of("lockstep run add.vir u32=1,2,3 s=8,9 --device cpu"), "if = [5, 6, 3]\ns = [8]\n");
  EXPECT_EQ(output_of("cp add.vir A.VIR; lockstep run A.VIR u32=1,2,3 s=8,9 --grid 1"),
            "if = [5, 0, 0]\ns = [8]\n");
  expect_refusal("lockstep run add.vir u32=1,2 s=8,9", "`u32` has 2 elements, and the program declares 3");
  expect_refusal("lockstep run add.vir --kernel other", "is `main`");
}

TEST_F(VyreFiles, ImportOptAndEmitGiveTheSameKernel) {
  const std::string source = output_of("lockstep import add.vir");
  EXPECT_THAT(source, HasSubstr("  // add\n  `if`[gid.x - 1] = u32[gid.x] + wrapping(1 + 2);\n"));
  EXPECT_EQ(nlohmann::json::parse(output_of("lockstep import add.vir --json")).at("program"), source);
  for (const std::string command : {"import", "opt"}) {
    EXPECT_THAT(output_of("lockstep " + command + " add.vir > add.lk && lockstep run add.lk u32=1,2,3 s=8,9"),
                HasSubstr("if = [5, 6, 3]\n"));
  }
  EXPECT_THAT(output_of("lockstep emit add.vir --target ptx"), HasSubstr(".entry"));
  expect_refusal("head -c 100 add.vir | lockstep import /dev/stdin", "truncated: at offset");
}

TEST_F(VyreFiles, CheckNamesARace) {
  write("race.vir", encode_vyre("4 | x:rw:U32:4 | (Let v (Load x (BitXor gx 1))) (Store x gx (Add v 1))"));
  EXPECT_EQ(sh("lockstep run race.vir x=1,2,3,4").status, 0);
  const Outcome outcome = sh("lockstep check race.vir x=1,2,3,4");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("race.vir:5:"));
  EXPECT_THAT(outcome.out, HasSubstr("let v = x[gid.x ^ 1];"));
}

}  // namespace
}  // namespace lockstep::testing
