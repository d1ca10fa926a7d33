// Every maths function at both widths: its error against MPFR, and its bits, which may never change.
#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "accuracy.h"
#include "helpers/devices.h"
#include "support/digest.h"

namespace lockstep::maths {
namespace {

struct Pinned {
  std::string_view name;
  std::string_view f32_digest;
  std::string_view f64_digest;
};

// Of the results for `pinned_arguments`. A function whose digest changes is another function.
constexpr std::array<Pinned, 27> pinned = {{
    {"exp", "1df06327a2b9f48c", "3f90e13f16558742"},   {"exp2", "52a02ab462ae051d", "2b866f81b0d4fdc8"},
    {"log", "3e5306cc382827ff", "ecceadb3862f3b2e"},   {"log2", "ed58af61ee78d648", "22fcba833c889389"},
    {"sin", "1aea7937180bf34e", "77966eed4e1caa52"},   {"cos", "f92567557637a4aa", "272191162948294e"},
    {"tan", "85cc0e44ed371151", "0f3712c27814ac7c"},   {"asin", "a79bb05fe9a55f26", "62208d9772d8b0bb"},
    {"acos", "1051751b02bc57f4", "800aecc9406f2d4e"},  {"atan", "1bb306f04e0686f7", "2dae8ae9778351db"},
    {"sinh", "4d21ca2497e24d09", "11e4f3c6085572f4"},  {"cosh", "d29d51bf7792a81c", "3e964b1a04e21eb8"},
    {"tanh", "cb0aa754f1173fee", "0f08821478621610"},  {"expm1", "a5f77f12fba0f2f3", "10639434fcaa106e"},
    {"log1p", "23ba588af5940f85", "285a9d65199b95e8"}, {"log10", "5518d1c025a0dd0e", "38db89d70f7a34c9"},
    {"rsqrt", "2da7aef8934e45df", "a99b0c6928b1139c"}, {"cbrt", "1fa8130fb4947a88", "bd690a990c1fa15f"},
    {"erf", "767fcefde08011c3", "9265a0faa5b3a266"},   {"erfc", "53627172f02b9583", "c15bc23d7b1c82e1"},
    {"pow", "5903ec8a0070dcc9", "b570e782a17d67af"},   {"atan2", "8726187ab0df398f", "001e517a01d920a1"},
    {"hypot", "1ac997d9bf4f9366", "9f6186872246ef7d"}, {"copysign", "16d5f9739a045bd9", "dc90df741d1636cd"},
    {"fmod", "963e0e7a8621fb9a", "24c1e607392e0c22"},  {"ldexp", "676d8af0b8a16ad1", "82d0f004266f3e40"},
    {"frexp", "ed619648da4d51e4", "9d4b0eb568a359c0"},

}};

std::vector<Arguments> pinned_arguments(const Function& function, Type type) {
  std::vector<Arguments> arguments = random_arguments(function, type, 5000, 1);
  std::ranges::copy(edge_arguments(function, type), std::back_inserter(arguments));
  return arguments;
}

std::string short_digest(std::span<const f64> results) {
  return to_hex(plain_digest_of(std::as_bytes(results))).substr(0, 16);
}

class MathsBits : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(MathsBits);

TEST_P(MathsBits, NeverChange) {
  ASSERT_TRUE(std::ranges::equal(pinned, functions(), {}, &Pinned::name, &Function::name));
  for (const auto& [name, f32_digest, f64_digest] : pinned) {
    const Function& function = *function_named(name);
    for (const Type type : {Type::F32, Type::F64}) {
      EXPECT_EQ(short_digest(results_on(device(), function, type, pinned_arguments(function, type))),
                type == Type::F32 ? f32_digest : f64_digest)
          << name << "." << name_of(type);
    }
  }
}

TEST(MathsErrors, AreBelowOneUnitInTheLastPlace) {
  for (const Function& function : functions()) {
    for (const Type type : {Type::F32, Type::F64}) {
      const std::vector<Arguments> arguments = pinned_arguments(function, type);
      const WorstError worst = worst_error(
          function, type, arguments, results_on(testing::opened_device("cpu"), function, type, arguments));
      EXPECT_LT(worst.units, type == Type::F32 ? 0.501 : 1) << function.name << ": " << worst.text();
    }
  }
}

TEST(MathsErrors, AreFoundInAWrongResult) {
  const auto error = [](std::string_view name, Arguments arguments, f64 result) {
    return worst_error(*function_named(name), Type::F64, {&arguments, 1}, {&result, 1}).units;
  };
  EXPECT_EQ(error("exp2", {3}, 8), 0);
  EXPECT_EQ(error("exp2", {3}, 8 + 0x1p-49), 1);
  EXPECT_EQ(error("exp2", {-1073}, 0x1p-1074), 1);
  EXPECT_EQ(error("exp2", {1024}, std::numeric_limits<f64>::max()), HUGE_VAL);
  EXPECT_EQ(error("sin", {-0.0}, 0), HUGE_VAL);
  EXPECT_EQ(error("pow", {-1, 0.5}, 1), HUGE_VAL);
  EXPECT_EQ(error("ldexp", {3, -1075}, 0x1p-1074), HUGE_VAL);
}

TEST(MathsConstants, AreWhatADeviceComputes) {
  for (const Function& function : functions()) {
    std::vector<Arguments> arguments = random_arguments(function, Type::F64, 300, 2);
    if (function.form == Form::Unary)
      std::ranges::copy(edge_arguments(function, Type::F64), std::back_inserter(arguments));
    const std::vector<f64> results =
        results_on(testing::opened_device("reference"), function, Type::F64, arguments);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto [x, y] = arguments[i];
      const u64 second =
          function.form == Form::Scaling ? static_cast<u32>(static_cast<i32>(y)) : std::bit_cast<u64>(y);
      const auto computed = std::bit_cast<f64>(compute(function, Type::F64, std::bit_cast<u64>(x), second));
      if (std::isnan(computed) && std::isnan(results[i])) continue;
      EXPECT_EQ(std::bit_cast<u64>(computed), std::bit_cast<u64>(results[i]))
          << fmt::format("{}({:a}, {:a})", function.name, x, y);
    }
  }
}

}  // namespace
}  // namespace lockstep::maths
