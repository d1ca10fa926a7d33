// A call of a maths function is an ordinary pure expression, in each front end.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/builder.h>

#include <bit>
#include <numbers>

#include "ir/fingerprint.h"
#include "ir/validate.h"
#include "text/maths_functions.h"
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

/// What `out[0] = value;` leaves, where that is an f64.
f64 wide(const std::string& value, const std::string& declarations = "") {
  const std::vector<u32> halves =
      run_text(declarations + "kernel k(out: out u32[2]) { let value: f64 = " + value +
               "; let bits = bitcast<u64>(value); out[0] = u32(bits); out[1] = u32(bits >> 32); }");
  return std::bit_cast<f64>(u64{halves.at(1)} << 32 | halves.at(0));
}

TEST(MathsCalls, OnNumbersTakeTheTypeOfTheirContext) {
  using namespace std::numbers;
  for (const char* value :
       {"log(2.0)", "f64(log(2))", "LN2", "given<log(2)>()", "log([1, 2]).y", "log(f64(2))",
        "f64(gid.y + 1) * log(2)", "wrapping(log(2))", "-log(pow(4, -0.5))", "TABLE[0]", "TYPED"}) {
    EXPECT_EQ(wide(value,
                   "const LN2 = log(2.0); fn given<const X>() -> f64 = X; const TABLE: f64[] = [log(2)];"
                   "fn twice(x: f64) -> f64 = log(x + x); const TYPED = twice(1);"),
              ln2)
        << value;
  }
  EXPECT_EQ(wide("f64(f32(log(2)))"), f64{ln2_v<f32>});
  EXPECT_EQ(wide("log10(1e300)"), 300);
  EXPECT_EQ(wide("ldexp(0.1, 3)"), 0.8);
  // These take branches and loops, which a constant cannot hold.
  EXPECT_EQ(wide("FAR", "const FAR = sin(1e22);"), -0.8522008497671888);
  EXPECT_EQ(wide("REST", "const REST = fmod(f64(0x1p1000), 7);"), 2);
  EXPECT_EQ(wide("f64(len(A))", "const A: u32[u32(pow(f64(-2), 2))] = [1, 2, 3, 4];"), 4);
}

TEST(MathsNumbers, HaveAllTheirDigitsAtBothWidths) {
  using namespace std::numbers;
  const std::vector<std::tuple<std::string, f32, f64>> numbers = {
      {"pi", pi_v<f32>, pi},    {"tau", 2 * pi_v<f32>, 2 * pi}, {"euler", e_v<f32>, e},
      {"ln2", ln2_v<f32>, ln2}, {"ln10", ln10_v<f32>, ln10},    {"sqrt2", sqrt2_v<f32>, sqrt2}};
  ASSERT_EQ(numbers.size(), maths::constants.size());
  for (const auto& [name, narrow, full] : numbers) {
    EXPECT_EQ(wide(name), full);
    EXPECT_THAT(run_text(kernel_with("let x = " + name + "; out[0] = bitcast<u32>(x);")),
                ElementsAre(std::bit_cast<u32>(narrow)));
  }
  EXPECT_EQ(wide("pi + ::pi * 0 + pow(1, 2)", "const pi = 3; fn pow(a: f64, b: f64) -> f64 = 4;"), 7);
  EXPECT_EQ(wide("erf(x: 2).x", "struct erf { x: f64 }"), 2);
}

TEST(MathsCalls, WorkOnEachElement) {
  EXPECT_THAT(run_text(R"(
    kernel k(out: out u32[8]) workgroup(1) threads(1) {
      let v = [f64(gid.x + 3), 40];
      let (fractions, exponents) = frexp(v);
      let powers = pow(2, v - [0, 30]);
      let scaled = ldexp(fractions, exponents + 1);
      const for i in 0..2 {
        out[i] = u32(16 * fractions[i]);
        out[2 + i] = u32(exponents[i]);
        out[4 + i] = u32(powers[i]);
        out[6 + i] = u32(scaled[i]);
      }
    })"),
              ElementsAre(12, 10, 2, 6, 8, 1024, 6, 80));
}

/// A call that gives one float, with `x` for each float argument.
std::string call_of(const maths::Function& function) {
  constexpr std::array arguments = {"(x)", "(x, x)", "(x, i32(x))", "(x).0"};
  return std::string(function.name) + arguments.at(static_cast<std::size_t>(function.form));
}

TEST(MathsCalls, AreAsUniformAsTheirArgumentsAndPrintAsText) {
  for (const maths::Function& function : maths::functions()) {
    for (const char* type : {"f32", "f64"}) {
      const auto barrier_under = [&](const char* argument) {
        return fmt::format(
            "kernel k(n: u32, out: out u32[1]) {{ let x = {}({}); if {} > 0 {{ grid_barrier(); }} }}", type,
            argument, call_of(function));
      };
      expect_round_trip(parse(barrier_under("n")));
      EXPECT_THAT(error_of(barrier_under("gid.x")).what(), HasSubstr("barrier")) << function.name;
    }
  }
}

TEST(MathsCalls, AddNoStatementsAndShareTheirTable) {
  Builder k("k");
  auto a = k.inout<f64>("a");
  a[0] = sin(sin(pow(a[1], a[2])));
  for (const Program& program :
       {k.finish(), parse("kernel k(a: inout f64[]) { a[0] = sin(sin(pow(a[1], a[2]))); }")}) {
    EXPECT_EQ(count_statements(program.data().rows), 1);
    EXPECT_EQ(std::ranges::count(program.data().symbols, SymbolKind::Table, &Symbol::kind), 1);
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
      {"let y = sin(gid.x);", "convert it to a float, as in `f32(gid.x)`"},
      {"let y = sin(true);", "`sin` does not take bool"},
      {"let y = pow(f32(1), f64(2));", "the operands of `pow` are f32 and f64"},
      {"let y = pow(f32(1), gid.x);", "`f32(gid.x)`"},
      {"let y = ldexp(1.0, gid.x);", "the exponent of `ldexp` is u32, but must be i32"},
      {"let y = log(1e300);", "`1e300` does not fit f32"},
      {"let y = log(1e999);", "`1e999` does not fit"},
      {"let y: u32 = exp2(4);", "is f32, but must be u32"},
      {"let y = f64(frexp(0.1).0);", "lacks the other digits of f64"},
      {"let y = 1 + frexp(0.1);", "a tuple of 2"},
      {"let y = hypot([1, 2], [1, 2, 3]);", "element by element"},
      {"var t: u32[u32(sin(f64(gid.x)))];", "must be known before the kernel runs"},
      {"let y = M_PI;", "`pi`"},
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
  a[9] = min(asin(acos(atan(a[10]))), sinh(cosh(tanh(a[11]))));
  EXPECT_TRUE(same_program(k.finish(), parse(R"(
    kernel k(a: inout f32[]) {
      a[0] = exp(a[1]) + exp2(a[2]) * log(a[3]) - log2(a[4]);
      a[5] = fma(sin(a[6]), cos(a[7]), tan(a[8]));
      a[9] = min(asin(acos(atan(a[10]))), sinh(cosh(tanh(a[11]))));
    })")));
  EXPECT_THROW(lockstep::sin(Expr<f32>()), Error);
}

TEST(MathsCalls, TheBuilderHasEachFormAtF64) {
  Builder k("k");
  auto a = k.inout<f64>("a");
  a[0] = pow(expm1(a[1]), log1p(a[2])) + atan2(log10(a[3]), rsqrt(a[4]));
  a[5] = hypot(cbrt(a[6]), erf(a[7])) * fmod(erfc(a[8]), copysign(tan(a[9]), -1));
  const auto [fraction, exponent] = frexp(a[10]);
  a[11] = ldexp(fraction, exponent);
  EXPECT_TRUE(same_program(k.finish(), parse(R"(
    kernel k(a: inout f64[]) {
      a[0] = pow(expm1(a[1]), log1p(a[2])) + atan2(log10(a[3]), rsqrt(a[4]));
      a[5] = hypot(cbrt(a[6]), erf(a[7])) * fmod(erfc(a[8]), copysign(tan(a[9]), -1));
      let (fraction, exponent) = frexp(a[10]);
      a[11] = ldexp(fraction, exponent);
    })")));
}

}  // namespace
}  // namespace lockstep::testing
