// NVIDIA's assembler accepts the PTX of every example and case. Needs no GPU.
#include "backends/cuda/ptx.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "cases/case_file.h"
#include "lower/grid_split.h"

namespace lockstep {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr u32 hopper = 90;
constexpr u32 turing = 75;  // The oldest that current assemblers know. It lacks the warp reductions.

class Assembler : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(std::system("command -v ptxas > /dev/null"), 0)
        << "ptxas is not on the path; `make test` installs one";
  }

  /// The assembler's complaints go to standard error.
  static bool accepts(const Program& program, u32 architecture) {
    const std::string text = cuda::emit_ptx(program, architecture).text;
    // The cache folder is this program's own, and is removed with it.
    const std::string command =
        "ptxas -O0 -arch=sm_" + std::to_string(architecture) + R"( -o "$LOCKSTEP_CACHE_DIR/kernel.cubin" -)";
    std::FILE* input = popen(command.c_str(), "w");
    std::fputs(text.c_str(), input);
    return pclose(input) == 0;
  }
};

TEST_F(Assembler, AcceptsEveryExample) {
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator("examples")) {
    if (file.path().extension() != ".lk") continue;
    EXPECT_TRUE(accepts(parse_file(file.path()), hopper)) << file.path();
    ++examples;
  }
  EXPECT_GT(examples, 0);
}

TEST_F(Assembler, AcceptsEveryCase) {
  int kernels = 0;
  for (const std::string& file : testing::case_files()) {
    for (const testing::Case& one : testing::read_cases(file)) {
      if (one.runs.front().error.starts_with('V')) continue;
      const Program program = one.parse();
      validate(program);
      EXPECT_TRUE(accepts(program, hopper)) << file << ": " << one.kernel;
      EXPECT_TRUE(file != "subgroups" || accepts(program, turing)) << file << ": " << one.kernel;
      ++kernels;
    }
  }
  EXPECT_GT(kernels, 0);
}

std::string ptx_of_value(const std::string& value) {
  const Program program =
      parse("kernel k(x: in f32[], o: out f32[len(x)]) { let a = x[gid.x]; o[gid.x] = " + value + "; }");
  return cuda::emit_ptx(program, hopper).text;
}

// tests/cases checks the results on a GPU.
TEST(Ptx, AChoiceAtZeroOrOneIsNoMinimumOrMaximum) {
  EXPECT_THAT(ptx_of_value("select(a < 0, a, 0)"), ContainsRegex(R"(setp\.le\.f32[^;]*0f80000001)"));
  EXPECT_THAT(ptx_of_value("select(a > 0, a, 0)"), ContainsRegex(R"(setp\.ge\.f32[^;]*0f00000001)"));
  EXPECT_THAT(ptx_of_value("select(a < 1, a, 1)"), ContainsRegex(R"(setp\.le\.f32[^;]*0f3F7FFFFF)"));
  EXPECT_THAT(ptx_of_value("max(min(a, 1), 0)"), ContainsRegex(R"(setp\.le\.f32[^;]*0f3F7FFFFF)"));
  EXPECT_THAT(ptx_of_value("f32(max(min(f64(a), 1), 0))"),
              ContainsRegex(R"(setp\.le\.f64[^;]*0d3FEFFFFFFFFFFFFF)"));
}

TEST(Ptx, LimitsTheRegistersOfAStreamingKernelThatCallsAndLoadsLittle) {
  EXPECT_THAT(ptx_of_value("f32(1 / f64(a) + 1)"), HasSubstr(".minnctapersm 3"));
  EXPECT_THAT(ptx_of_value("f32(1 / f64(a) + 1) + x[gid.x + 1] + x[gid.x + 2] + x[gid.x + 3] + x[gid.x + 4]"),
              Not(HasSubstr(".minnctapersm")));
  EXPECT_THAT(ptx_of_value("a + 1"), Not(HasSubstr(".minnctapersm")));
}

TEST(Ptx, LacksTheInstructionsThatTheAssemblerGetsWrong) {
  const auto has = [](const char* safe, const char* unsafe) {
    return AllOf(HasSubstr(safe), Not(HasSubstr(unsafe)));
  };
  EXPECT_THAT(ptx_of_value("f32(abs(bitcast<i32>(a)))"), has("max.s32", "abs."));
  EXPECT_THAT(ptx_of_value("abs(a) * a"), has("0x7fffffff;", "abs."));
  EXPECT_THAT(ptx_of_value("f32(max(-bitcast<i32>(a), i32(gid.x)))"), has("not.b32", "neg."));
  EXPECT_THAT(ptx_of_value("f32(mul_hi(bitcast<u32>(a), gid.x) * 77)"), Not(HasSubstr("{tmp")));
  EXPECT_THAT(ptx_of_value("floor(bitcast<f32>(u32(a < 3)))"), HasSubstr(", 2, 0, "));
  EXPECT_THAT(ptx_of_value("f32(select(a < 1, 0, gid.x * 77) & gid.y)"), HasSubstr("selp.b32 kept"));
  const std::string narrow = cuda::emit_ptx(parse(R"(
    kernel k(a: in i8[], b: in u16[], o: out u64[len(a)]) {
      shared s: u64[1];
      o[gid.x] = atomic_max(s[0], u64(a[gid.x]) + u64(b[gid.x] >> 16)); })"),
                                            hopper)
                                 .text;
  EXPECT_THAT(narrow, AllOf(has("cvt.s32.s8", "nc.s8"), has("atom.shared.cas", "atom.shared.max"),
                            Not(HasSubstr("nc.u16"))));
  EXPECT_THAT(ptx_of_value("f32(i64(bitcast<u32>(a * a)) / -65536 / 3)"), has("shr.u32 upper", "mov.b32 {"));
}

TEST(Ptx, ALoadStaysBeforeAPredicatedStoreThatOverwritesIt) {
  const Program program = parse(R"(kernel k(a: in i32[], out: out u32[3]) workgroup(1) threads(1) {
    shared s: i8[36];
    let (new, old) = (a[1], s[1]);
    s[1] = new;
    grid_barrier();
    out[1] = u32(old);
  })");
  const std::string text = cuda::emit_ptx(lower::split_at_grid_barriers(program).step, hopper).text;
  ASSERT_THAT(text, HasSubstr("st.shared.u8"));
  EXPECT_LT(text.find("ld.shared"), text.find("st.shared.u8"));
}

TEST(Ptx, ANegatedTestBecomesMinusOne) {
  EXPECT_THAT(ptx_of_value("f32(0 - i32((a < 1) & (gid.x < 3)))"), HasSubstr("0fBF800000"));
}

}  // namespace
}  // namespace lockstep
