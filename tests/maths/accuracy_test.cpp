// The functions of one f32 against MPFR: a sample, the edges and the hardest inputs. `lockstep-maths` checks
// the rest.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "hardest.h"
#include "helpers/devices.h"
#include "support/files.h"
#include "sweep.h"
#include "text/maths_functions.h"

namespace lockstep::maths {
namespace {

/// Where a result or a method changes.
std::vector<f32> edges() {
  std::vector<f32> inputs = {0, INFINITY, std::bit_cast<f32>(0x7FC12345), 10, 90, 105, 127, 149, 150, 151};
  for (int exponent = -149; exponent < 128; ++exponent) inputs.push_back(std::ldexp(1.0F, exponent));
  for (const int exponent : {126, 128, 129, 149, 150}) inputs.push_back(exponent * std::numbers::ln2);
  for (int eighths = 1; eighths < 32; ++eighths) inputs.push_back(eighths * std::numbers::pi / 4);
  for (const int offset : {-1, 0, 1}) inputs.push_back(std::numbers::sqrt2 + offset);
  inputs.push_back(0x1.F37C8Ap95F);  // Within 2^-29 of a multiple of pi / 2.
  return inputs;
}

std::vector<f32> with_neighbours_and_negatives(const std::vector<f32>& inputs) {
  std::vector<f32> all;
  for (const f32 input : inputs) {
    for (const u32 offset : {0U, 1U, ~0U, sign_bit, sign_bit + 1, sign_bit - 1})
      all.push_back(std::bit_cast<f32>(std::bit_cast<u32>(input) + offset));
  }
  return all;
}

class Maths : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Maths);

TEST_P(Maths, EdgesAndHardestInputsAreRight) {
  for (const Oracle& function : oracles()) {
    std::vector<f32> inputs = edges();
    std::ranges::copy(read_hardest(function), std::back_inserter(inputs));
    inputs = with_neighbours_and_negatives(inputs);
    const Program program = parse(fmt::format(
        "kernel map(x: in f32[], y: out f32[len(x)]) {{ y[gid.x] = {}(x[gid.x]); }}", function.name));
    const std::vector<f32> results = device().load(program).run(inputs).get<f32>("y");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(std::bit_cast<u32>(results[i]), function.rounded(inputs[i]))
          << fmt::format("{}({:a})", function.name, inputs[i]);
    }
  }
}

TEST_P(Maths, ASampleIsRight) {
  const u32 step = GetParam() == "reference" ? 524'287 : 32'749;
  const std::vector<Worker> workers = {{device()}};
  for (const Oracle& function : oracles()) {
    const Verdict verdict =
        sweep(function, fmt::format("{}(x)", function.name), workers, step).verdicts.at(0);
    EXPECT_GE(verdict.checked * step, u64{1} << 32);
    EXPECT_EQ(verdict.wrong, 0) << fmt::format("{} at 0x{:08X}", function.name, verdict.mistakes.at(0).input);
  }
}

// This is why the exceptions need be sought only among the hardest inputs.
TEST(MathsMethod, TheWideValuesAreFarCloserThanAHardInput) {
  std::mt19937 random(1);
  for (const Oracle& function : oracles()) {
    std::vector<f32> inputs;
    while (inputs.size() < 1500) {
      const auto any = std::bit_cast<f32>(static_cast<u32>(random()));
      const f32 x = inputs.size() % 2 == 0 ? any : std::uniform_real_distribution<f32>(-4, 4)(random);
      if (std::isnormal(static_cast<f32>(function.estimate(x))))
        inputs.push_back(function.symmetry == Symmetry::None ? x : std::abs(x));
    }
    const std::vector<f64> values = wide_values(function, inputs);
    double worst = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      ASSERT_TRUE(std::isfinite(values[i]));
      const bool is_cut_off =
          (function.name == "tanh" && inputs[i] > 10) || (function.name == "erf" && inputs[i] > 4);
      if (!is_cut_off) worst = std::max(worst, function.error_of(inputs[i], values[i]));
    }
    EXPECT_GT(worst, 0.25) << function.name;
    EXPECT_LT(worst, hard_distance / 3) << function.name;
  }
}

TEST(MathsMethod, TheExceptionsAreThoseThatTheToolDerives) {
  EXPECT_EQ(read_file(exceptions_path), derive_exceptions());
}

TEST(MathsMethod, TheListedInputsAreHard) {
  std::string text;
  for (const Oracle& function : oracles()) {
    for (const f32 input : read_hardest(function)) {
      EXPECT_LT(function.distance_to_tie(input), hard_distance);
      text += hardest_line(function, input);
    }
  }
  EXPECT_FALSE(text.empty());
  EXPECT_EQ(text, read_file(hardest_path));
}

TEST(MathsChecker, HasAnOracleForEachFunction) {
  for (const Function& function : functions()) {
    if (function.form == Form::Unary) {
      EXPECT_EQ(oracle_of(function.name).name, function.name);
    }
  }
  EXPECT_THROW(oracle_of("pow"), std::invalid_argument);
}

TEST(MathsChecker, RoundsTiesOverflowsAndSubnormalsOnce) {
  const Oracle& exp2 = oracle_of("exp2");
  EXPECT_EQ(exp2.rounded(-149), 1);
  EXPECT_EQ(exp2.rounded(std::nextafter(-150.0F, 0.0F)), 1);
  EXPECT_EQ(exp2.rounded(-150), 0);
  EXPECT_EQ(exp2.distance_to_tie(-150), 0);
  EXPECT_EQ(exp2.rounded(128), 0x7F800000);
}

TEST(MathsChecker, FindsOneWrongInputOnEachDevice) {
  const Device& cpu = testing::opened_device("cpu");
  const std::vector<Worker> workers(2, {cpu, cpu});
  const SweepResult result =
      sweep(oracle_of("tanh"), "select(x == -0x1p100, -0x1.FFFFFEp-1, tanh(x))", workers, 1 << 13);
  ASSERT_EQ(result.verdicts.size(), 2);
  for (const Verdict& verdict : result.verdicts) {
    EXPECT_EQ(verdict.checked, 1 << 19);
    EXPECT_EQ(verdict.mistakes, (std::vector<Mistake>{{0xF1800000, 0xBF7FFFFF, 0xBF800000}}));
  }
}

TEST(MathsChecker, CountsMoreMistakesThanItLists) {
  const std::vector<Worker> workers = {{testing::opened_device("reference")}};
  const Verdict verdict = sweep(oracle_of("cos"), "f32(2)", workers, 1 << 20).verdicts.at(0);
  EXPECT_EQ(verdict.wrong, 1 << 12);
  EXPECT_EQ(verdict.mistakes.size(), Verdict::most_listed);
}

// The inputs that make the exceptions necessary are also those that a careless oracle would get wrong.
TEST(MathsChecker, CatchesADoubleRounding) {
  constexpr u32 input = 0x41178FEB;  // Its logarithm, rounded to f64, is a tie between two f32.
  const std::vector<Worker> workers = {{testing::opened_device("reference")}};
  const Oracle& log = oracle_of("log");
  const std::string twice_rounded =
      fmt::format("select(bitcast<u32>(x) == {}, f32(f64({:a}) + f64(x - x)), log(x))", input,
                  log.estimate(std::bit_cast<f32>(input)));
  const SweepResult result = sweep(log, twice_rounded, workers, input);
  EXPECT_EQ(result.hardest, std::vector{input});
  EXPECT_EQ(result.verdicts.at(0).wrong, 1);
}

}  // namespace
}  // namespace lockstep::maths
