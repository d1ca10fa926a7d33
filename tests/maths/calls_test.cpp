// A call of a maths function is an ordinary pure expression, in each front end.
#include <gmock/gmock.h>
#include <lockstep/builder.h>

#include "ir/fingerprint.h"
#include "ir/maths.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr u32 bits_of_e = 0x402DF854;
constexpr u32 bits_of_sin_1 = 0x3F576AA4;

std::string kernel_with(const std::string& body) { return "kernel k(out: out u32[1]) { " + body + " }"; }

TEST(MathsCalls, AreConstantsForConstants) {
  EXPECT_THAT(run_text(R"(
    const E = exp(1);
    const SINES: f32[] = [sin(0), sin(1)];
    kernel k(out: out u32[3]) workgroup(u32(exp2(3))) {
      var a: u32[u32(log2(32))];
      out[0] = bitcast<u32>(E);
      out[1] = bitcast<u32>(SINES[1]);
      out[2] = len(a);
    })"),
              ElementsAre(bits_of_e, bits_of_sin_1, 5));
}

TEST(MathsCalls, AreAsUniformAsTheirArguments) {
  for (const std::string_view name : maths::function_names) {
    const auto barrier_under = [&](const std::string& argument) {
      return error_of("kernel k(x: f32, out: out u32[1]) { if " + std::string(name) + "(" + argument +
                      ") > 0 { grid_barrier(); } }");
    };
    EXPECT_EQ(barrier_under("x").code(), "none") << name;
    EXPECT_THAT(barrier_under("f32(gid.x)").what(), HasSubstr("barrier")) << name;
  }
}

TEST(MathsCalls, ShareNoNamesWithTheKernel) {
  EXPECT_THAT(run_text(R"(
    const LN2 = 7;
    fn wide_exp(x: f32) -> f64 { return 0; }
    fn fma(a: f64, b: f64, c: f64) -> f64 { return 0; }
    fn sin(x: u32) -> u32 { return x + LN2; }
    kernel k(out: out u32[3]) {
      let exp = exp(1);
      out[0] = bitcast<u32>(exp);
      out[1] = sin(1);
      out[2] = bitcast<u32>(::sin(1));
    })"),
              ElementsAre(bits_of_e, 8, bits_of_sin_1));
  EXPECT_THAT(error_of(kernel_with("let y = wide_exp(1);")).what(), HasSubstr("no function named"));
}

TEST(MathsCalls, NestAsDeeplyAsOtherCalls) {
  const std::string nested = repeated("atan(", 100) + "0" + repeated(")", 100);
  EXPECT_THAT(run_text(kernel_with("out[0] = u32(exp(" + nested + "));")), ElementsAre(1));
}

TEST(MathsCalls, MistakesAreNamedAtTheCall) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"let y = exp(f64(1));", "the argument of `exp` is f64, but must be f32"},
      {"let y = sin(gid.x);", "convert it with `f32(...)`"},
      {"let y = atan(1, 2);", "`atan` takes 1 argument, but has 2"},
      {"let y = log<f32>(1);", "remove the brackets"},
      {"let y = tanhf(1);", "`tanh`"},
      {"let y = cos;", "call it"},
  };
  for (const auto& [body, words] : cases) {
    const Error error = error_of(kernel_with(body));
    EXPECT_THAT(error.what(), HasSubstr(words));
    EXPECT_EQ(error.location().line, 1) << body;
  }
}

TEST(MathsCalls, TheBuilderWritesTheSameProgram) {
  Builder k("k");
  auto a = k.inout<f32>("a");
  a[0] = exp(a[1]) + exp2(a[2]) * log(a[3]) - log2(a[4]);
  a[5] = fma(sin(a[6]), cos(a[7]), tan(a[8]));
  a[9] = min(asin(acos(atan(a[10]))), sinh(cosh(tanh(k.constant(0.5F)))));
  EXPECT_TRUE(same_program(k.finish(), parse(R"(
    kernel k(a: inout f32[]) {
      a[0] = exp(a[1]) + exp2(a[2]) * log(a[3]) - log2(a[4]);
      a[5] = fma(sin(a[6]), cos(a[7]), tan(a[8]));
      a[9] = min(asin(acos(atan(a[10]))), sinh(cosh(tanh(0.5))));
    })")));
  EXPECT_THROW(lockstep::sin(Expr<f32>()), Error);
}

}  // namespace
}  // namespace lockstep::testing
