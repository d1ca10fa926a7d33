// A constant expression has its true value, or is an error.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "helpers/devices.h"
#include "text/stored_source.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string kernel(const std::string& body, const std::string& declarations = "") {
  return declarations + " kernel k(out: out f64[1]) workgroup(1) threads(1) { " + body + " }";
}

f64 result_of(const std::string& source) {
  const Program program = parse(source);
  expect_round_trip(program);
  return opened_device("reference").load(program).run().get<f64>("out")[0];
}

f64 value_of(const std::string& expression, const std::string& declarations = "") {
  return result_of(kernel("out[0] = f64(" + expression + ");", declarations));
}

void expect_refusal(const std::string& body, const std::string& cause, const std::string& declarations = "") {
  EXPECT_THAT(error_of(kernel(body, declarations)).what(), HasSubstr(cause)) << body;
}

TEST(Constants, HaveTheirTrueValue) {
  EXPECT_EQ(value_of("i64(2 - 5)"), -3);
  EXPECT_EQ(value_of("u64(65536 * 65536)"), 0x1p32);
  EXPECT_EQ(value_of("1 - 2 + 3"), 2);
  EXPECT_EQ(value_of("65536 * 65536 - 1"), 0xFFFFFFFF);
  EXPECT_EQ(value_of("u32(~0 << 4)"), 0xFFFFFFF0);
  EXPECT_EQ(value_of("u32(-1)"), 0xFFFFFFFF);
  EXPECT_EQ(value_of("u32(1e9)"), 1e9);
}

TEST(Constants, ThatWouldWrapAreRefused) {
  for (const char* value :
       {"2 - 5", "65536 * 65536", "f32(1 << 40)", "(1 << 32) - 1", "(2 - 6) / 2 + 3", "1 >> 32", "2 - 5 < 0",
        "N * N", "max_value<u32>() + 1", "select(1 < 2, 65536, 1) * 65536", "u32(2) - 5", "u64(1e15)",
        "u32(16777216.0 + 1.0)", "0x10000 << 16"}) {
    expect_refusal(fmt::format("out[0] = f64({});", value), "error P003: this constant ",
                   "const N: u32 = 65536;");
  }
  expect_refusal("let big = 1 << 40;", "is 1099511627776, which does not fit u32");
  expect_refusal("var d = 2 - 5;", "is -3, which does not fit u32");
  expect_refusal("let x = gid.x * (65536 * 65536);", "does not fit u32");
  expect_refusal("let x = select(gid.x > 0, 2 - 5, 1);", "does not fit u32");
  expect_refusal("let x = (2 - 5) << gid.x;", "does not fit u32");
  expect_refusal("let x = u64(1) << 70;", "does not fit u64");
  expect_refusal("let x = i32(2147483647) + 1;", "does not fit i32");
  expect_refusal("let x = (2 - 5, 1).0;", "does not fit u32");
  expect_refusal("let x = popcount(1 << 40);", "does not fit u32");
  expect_refusal("let x = 7 / (2 - 2);", "divides by zero");
  expect_refusal("for i in 0..N - 1 { }", "is -1", "const N = 0;");
  expect_refusal("out[0] = f64(N);", "does not fit u32", "const N: u32 = 1 << 40;");
  expect_refusal("var t: u32[T[0]];", "does not fit u32", "const T: u32[] = [1 << 40];");
  expect_refusal("f(2 - 5);", "does not fit u32", "fn f(x: u32) {}");
  expect_refusal("f();", "does not fit u32", "fn f() -> u32 = 2 - 5;");
  expect_refusal("f<1 << 40>();", "does not fit u32", "fn f<const N: u32>() {}");
  expect_refusal("let x = wrapping(BIG + 1);", "does not fit u32", "const BIG = 1 << 40;");
}

TEST(Constants, AreNotCheckedInCodeThatTheyKeepFromRunning) {
  for (const char* body : {
           "if N > 0 { let last = N - 1; } else { out[0] = 1; }",
           "if N == 0 { out[0] = 1; } else if gid.x > 0 { let last = LAST; }",
           "out[0] = 1; if N == 0 { return; } let last = N - 1;",
           "out[0] = 1; const if N == 0 { return; } let last = N - 1;",
           "out[0] = f64(select(N > 0, gid.x + 10 / N, 1));",
           "out[0] = f64(N == 0 || gid.x < N - 1);",
       }) {
    EXPECT_EQ(result_of(kernel(body, "const N = 0; const LAST = N - 1;")), 1) << body;
  }
  expect_refusal("if N == 0 { } let last = N - 1;", "is -1", "const N = 0;");
  expect_refusal("if N == 0 { if gid.x > 0 { return; } } let last = N - 1;", "is -1", "const N = 0;");
}

TEST(Constants, WrapOnRequestAndValuesAlwaysDo) {
  EXPECT_EQ(value_of("wrapping(2 - 5)"), 0xFFFFFFFD);
  EXPECT_EQ(value_of("wrapping(P + P)", "const P: u32 = 0x9E3779B1;"), 0x3C6EF362);
  EXPECT_EQ(value_of("wrapping(1 / 0)"), 0xFFFFFFFF);
  EXPECT_EQ(value_of("u64(wrapping(0 - 1) >> 32)"), 0xFFFFFFFF);
  EXPECT_EQ(value_of("SQUARE", "fn square(x: u32) -> u32 = x * x; const SQUARE = square(65537);"), 131073);
  EXPECT_EQ(result_of(kernel("let two = 2; out[0] = f64(two - 5);")), 0xFFFFFFFD);
}

TEST(Constants, HaveOneValue) {
  const std::string half = "const N = 5; const HALF = N / 2; const FOUR = 8 / 2;";
  EXPECT_EQ(value_of("f32(HALF)", half), 2);
  EXPECT_EQ(value_of("FOUR * 0.125", half), 0.5);
  EXPECT_EQ(value_of("N / 2.0", half), 2.5);
  expect_refusal("out[0] = HALF;", "`HALF` is the integer 2, but would be 2.5", half);
  expect_refusal("let x = f32(gid.x) * (HALF + 1);", "`HALF` is the integer 2", half);
  expect_refusal("const T: f32[] = [HALF];", "`HALF` is the integer 2", half);
  expect_refusal("out[0] = THIRD * 3.0;", "`THIRD` is the integer 0", "const THIRD = 1 / 3;");
}

TEST(Constants, AreNotWidenedFromTheDigitsOfAnF32) {
  const std::string declarations =
      "fn wide<const X>() -> f64 = f64(X); fn wide_log<const X>() -> f64 = log(X);";
  for (const char* value : {"wide<1.0 / 3.0>()", "wide_log<1.0 / 3.0>()"})
    expect_refusal(fmt::format("out[0] = {};", value), "lacks the other digits of f64", declarations);
  expect_refusal("let ln2 = log(2.0); out[0] *= ln2;", "let ln2: f64");
  EXPECT_EQ(value_of("log(2.0)"), 0.6931471805599453);
  EXPECT_EQ(value_of("same(log(2.0))", "fn same(x: f32) -> f32 = x;"), f64{0.6931472F});
  EXPECT_EQ(value_of("sqrt(2.0)"), 1.4142135623730951);
  EXPECT_EQ(value_of("f32(log(2.0))"), f64{0.6931472F});
  EXPECT_EQ(value_of("LN2", "const LN2: f32 = log(2.0);"), f64{0.6931472F});
}

/// Random arithmetic on literals, with its value on the integers of mathematics.
class RandomArithmetic {
 public:
  std::pair<std::string, std::optional<__int128>> expression(u32 depth) {
    if (depth == 0) {
      const u32 number = random_() % 3 == 0 ? random_() % 100'000 : random_() % 20;
      return {std::to_string(number), number};
    }
    const auto [left, a] = expression(depth - 1);
    const auto [right, b] = expression(random_() % depth);
    const char op = "+-*/%"[random_() % 5];
    const std::string text = fmt::format("({} {} {})", left, op, right);
    if (!a || !b || (*b == 0 && (op == '/' || op == '%'))) return {text, std::nullopt};
    if (op == '+' || op == '-') return {text, op == '+' ? *a + *b : *a - *b};
    return {text, op == '*' ? *a * *b : (op == '/' ? *a / *b : *a % *b)};
  }

 private:
  std::minstd_rand random_{1};
};

TEST(Constants, RandomArithmeticIsTrueOrRefused) {
  RandomArithmetic random;
  u32 refused = 0;
  for (u32 round = 0; round < 500; ++round) {
    const auto [text, value] = random.expression(3);
    const std::string source = kernel("let x = " + text + "; out[0] = f64(x);");
    if (error_of(source).code() == "P003") {
      ++refused;
      continue;
    }
    ASSERT_TRUE(value) << text;
    EXPECT_EQ(result_of(source), static_cast<f64>(*value)) << text;
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 400);
}

TEST(Constants, StoredSourcesKeepTheirValues) {
  EXPECT_EQ(result_of(text::upgrade_source(kernel("out[0] = f64(2 - 5);"))), 0xFFFFFFFD);
  EXPECT_EQ(result_of(text::upgrade_source(kernel("let big = 1 << 40; out[0] = f64(big);"))), 256);
  EXPECT_EQ(result_of(text::upgrade_source(kernel("out[0] = f64(log(2.0));"))), f64{0.6931472F});
  EXPECT_EQ(result_of(text::upgrade_source(kernel("out[0] = HALF;", "const HALF = 5 / 2;"))), 2.5);
  EXPECT_THAT(run_text(text::upgrade_source("kernel k(out: out u32[u64(1)], other: out u8[300]) { if gid.x < "
                                            "9999 { atomic_add(out[0], 1); } }")),
              ElementsAre(512));
}

}  // namespace
}  // namespace lockstep::testing
