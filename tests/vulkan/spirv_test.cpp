// `spirv-val` accepts the modules of the examples and cases. Needs no driver. The validation layers apply it
// to each module that a test runs, so these are for the devices that CI lacks.
#include "backends/vulkan/spirv.h"

#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "cases/case_file.h"
#include "ir/ssa.h"
#include "lower/predicate.h"
#include "lower/shallow_loops.h"

namespace lockstep::vulkan {
namespace {

constexpr Profile least{};
constexpr Profile wide_hardware{
    .floats = {.f32 = {.fma = lower::Exact::WithoutSubnormals}, .f64 = lower::no_flaws},
    .asks_for_f64_subnormals = true,
    .has_subgroups_of_32 = true,
    .cuts_loops = false,
    .folds_zeros = false,
    .is_hardware = true};

class Validator : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(std::system("command -v spirv-val > /dev/null"), 0) << "spirv-val is not on the path";
  }

  /// The complaints go to standard error.
  static bool accepts(const Program& program, const Profile& profile) {
    const std::vector<u32> words = emit_spirv(program, profile).words;
    std::FILE* input = popen("spirv-val --target-env vulkan1.3", "w");
    std::fwrite(words.data(), sizeof(u32), words.size(), input);
    return pclose(input) == 0;
  }
};

TEST_F(Validator, AcceptsEveryExample) {
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator("examples")) {
    if (file.path().extension() != ".lk") continue;
    for (const Profile& profile : {least, wide_hardware})
      EXPECT_TRUE(accepts(parse_file(file.path()), profile)) << file.path();
    ++examples;
  }
  EXPECT_GT(examples, 0);
}

TEST_F(Validator, AcceptsTheCases) {
  int kernels = 0;
  // The arithmetic of the other files is the same code on lavapipe.
  for (const char* file :
       {"barriers", "control", "floats", "grid_barriers", "launch", "memory", "subgroups"}) {
    for (const testing::Case& one : testing::read_cases(file)) {
      if (one.runs.front().error.starts_with('V')) continue;
      EXPECT_TRUE(accepts(one.parse(), wide_hardware)) << file << ": " << one.kernel;
      ++kernels;
    }
  }
  EXPECT_GT(kernels, 0);
}

TEST_F(Validator, AcceptsAChainLongerThanSpirvMayNest) {
  std::string source = "kernel chain(a: inout u32[]) { let x = a[gid.x]; var y = 0; if x == 0 { y = 1; }";
  for (int arm = 1; arm < 1100; ++arm) source += " else if x == " + std::to_string(arm) + " { y = 2; }";
  EXPECT_TRUE(accepts(parse(source + " a[gid.x] = y; }"), least));
}

Program nested_loops(u32 depth) {
  std::string source = "kernel deep(a: inout u32[], n: u32) {";
  for (u32 level = 0; level < depth; ++level) source += "for i" + std::to_string(level) + " in 0..n {";
  return parse(source + "a[gid.x] += i9;" + std::string(depth + 1, '}'));
}

// The validator's time grows with the square of the depth, or faster.
TEST_F(Validator, AcceptsLoopsFarDeeperThanSoftwareMayNest) {
  for (const Profile& profile : {least, wide_hardware}) EXPECT_TRUE(accepts(nested_loops(64), profile));
}

TEST(ShallowLoops, DissolveAllThatLieDeeper) {
  const Program program = nested_loops(limits::block_depth);
  const ProgramData shallow =
      lower::make_loops_shallow(lower::without_predication(to_ssa(program.data())), 5).program;
  EXPECT_EQ(std::ranges::count(shallow.rows.ops, Op::Loop), 6);
}

TEST(Features, AreThoseThatTheProgramUses) {
  const auto needs = [](std::string_view source, Feature feature) {
    return emit_spirv(parse(source)).facts.features.test(bit_of(feature));
  };
  EXPECT_TRUE(needs("kernel k(a: inout f64[]) { a[0] += 1; }", Feature::Float64));
  EXPECT_FALSE(needs("kernel k(a: inout f64[]) { a[0] = -a[1]; }", Feature::Float64));
  EXPECT_FALSE(
      needs("kernel k(a: inout f32[]) { a[0] = fma(a[1], sqrt(a[2]), a[3] / 3); }", Feature::Float64));
  EXPECT_TRUE(needs("kernel k(a: inout u64[]) { atomic_add(a[0], 1); }", Feature::BufferAtomics64));
  EXPECT_FALSE(needs("kernel k(a: inout u64[]) { atomic_add(a[0], 1); }", Feature::SharedAtomics64));
}

}  // namespace
}  // namespace lockstep::vulkan
