// Follows `Fix:` lines to the letter, and checks the number that the kernel then gives.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/builder.h>
#include <lockstep/check.h>

#include <cmath>
#include <numbers>

#include "helpers/devices.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// The code that the fix must give in backquotes, and the text that it replaces.
struct Step {
  std::string old;
  std::string advised;
};

struct Repair {
  std::string body;
  std::vector<Step> steps;
  f64 result;
};

std::string kernel(const std::string& body) {
  return "fn halve(v: f64) -> f64 = v / 2; "
         "kernel k(n: u32, big: u32, s: i32, w: u64, x: f32, y: f32, d: f64, out: out f64[1]) workgroup(1) "
         "{ " +
         body + " }";
}

f64 run(const std::string& body) {
  const Kernel loaded = opened_device("reference").load(parse(kernel(body)));
  return loaded.run(3U, 4'000'000'000U, -2, u64{1} << 40, 0.25F, -7.5F, 0.1).get<f64>("out")[0];
}

std::string fix_of(const std::string& body) { return error_of(kernel(body)).fix(); }

void expect_repairs(const std::vector<Repair>& repairs) {
  for (auto [body, steps, result] : repairs) {
    SCOPED_TRACE(body);
    for (const auto& [old, advised] : steps) {
      EXPECT_THAT(fix_of(body), HasSubstr("`" + advised + "`")) << body;
      body.replace(body.find(old), old.size(), advised);
    }
    const Error error = error_of(kernel(body));
    EXPECT_EQ(error.code(), "none") << error.what();
    if (error.code() == "none") {
      EXPECT_EQ(run(body), result) << body;
    }
  }
}

TEST(Fixes, PointAtWhatALetHasLostAlready) {
  EXPECT_THAT(fix_of("let half = 1 / n; out[0] = d * half;"),
              HasSubstr("if the `/` on line 1 is to keep its fraction, convert its operands to f64 there"));
  EXPECT_EQ(run("let half = f64(1) / f64(n); out[0] = d * half;"), 0.1 * (1.0 / 3));
  EXPECT_THAT(fix_of("let below = n - 5; out[0] = below;"),
              HasSubstr("if the `-` on line 1 may go below 0, convert its operands to f64 there"));
  EXPECT_EQ(run("let below = f64(n) - f64(5); out[0] = below;"), -2);
  EXPECT_THAT(fix_of("let dx = 1.0 / f32(n); out[0] = d * dx;"), HasSubstr("needs more than 7 digits"));
  EXPECT_THAT(fix_of("out[0] = d * (n / 2);"), Not(HasSubstr("there")));
  EXPECT_THAT(fix_of("out[0] = f64(i64(s) % n);"), HasSubstr("add the right operand to it first"));
}

TEST(Fixes, GiveTheStepCountThatFallsShortInF32) {
  expect_repairs({{"out[0] = f64(u32(1.0 / 0.001));", {{"u32(1.0 / 0.001)", "u32(1000)"}}, 1000},
                  {"out[0] = f64(u32(0.3 / 0.1));", {}, 3}});
}

TEST(Fixes, ConvertTheOperandThatLosesNothing) {
  expect_repairs({
      {"out[0] = f64(n * x);", {{"n", "f32(n)"}}, 0.75},
      {"out[0] = f64(x * n);", {{"n", "f32(n)"}}, 0.75},
      {"out[0] = f64(n * 1.5);", {{"n", "f32(n)"}}, 4.5},
      {"out[0] = f64(w * 0.5);", {{"w", "f64(w)"}}, 0x1p39},
      {"out[0] = x * d;", {{"x", "f64(x)"}}, 0.025},
      {"out[0] = f64(n + w);", {{"n", "u64(n)"}}, 0x1p40 + 3},
      {"out[0] = f64(max(n, y));", {{"n", "f32(n)"}}, 3},
      {"out[0] = f64(select(true, n, x));", {{"n", "f32(n)"}}, 3},
      {"out[0] = f64((n > 1) * x);", {{"n > 1", "f32(n > 1)"}}, 0.25},
      {"out[0] = f64((n - 5) * x);", {{"n - 5", "f32(n) - 5"}}, -0.5},
      {"out[0] = f64(big * n + w);", {{"big * n", "u64(big) * u64(n)"}}, 12e9 + 0x1p40},
      {"out[0] = f64(n / 2 * x);", {{"n / 2", "f32(n) / 2"}}, 0.375},
      {"out[0] = f64(n / 2 * x);", {{"n / 2", "f32(n / 2)"}}, 0.25},
      {"out[0] = f64(big % 1e6);", {{"1e6", "u32(1e6)"}}, 0},
      {"out[0] = f64(ceil(n / 2));", {{"n / 2", "f32(n) / 2"}}, 2},
      {"out[0] = f64(exp2(n - 5));", {{"n - 5", "f32(n) - 5"}}, 0.25},
      {"for i in big..w { out[0] += 1; break; }", {{"big", "u64(big)"}}, 1},
  });
  EXPECT_THAT(fix_of("let sum = big + s;"), HasSubstr("write `i64(big)` for `big`, and `i64(s)` for `s`"));
  EXPECT_EQ(run("out[0] = f64(i64(big) + i64(s));"), 3'999'999'998);
}

TEST(Fixes, WidenAValueBeforeItsArithmetic) {
  expect_repairs({
      {"out[0] = n - big;", {{"n - big", "f64(n) - f64(big)"}}, -3'999'999'997},
      {"let area: u64 = big * big; out[0] = f64(area);", {{"big * big", "u64(big) * u64(big)"}}, 16e18},
      {"let bit: u64 = n << 40; out[0] = f64(bit);", {{"n << 40", "u64(n) << 40"}}, 0x3p40},
      {"out[0] = halve(x / 3);", {{"x / 3", "f64(x) / 3"}}, 0.25 / 3 / 2},
      {"out[0] += n;", {{"n", "f64(n)"}}, 3},
  });
}

TEST(Fixes, WidenADeclarationAndNarrowNoValue) {
  expect_repairs({
      {"var sum = 0.0; sum += d; out[0] = sum;", {{"var sum", "var sum: f64"}}, 0.1},
      {"var sum = 0.0; sum = sum + d; out[0] = sum;", {{"var sum", "var sum: f64"}}, 0.1},
      {"var sum = 0; sum += x; out[0] = f64(sum);", {{"var sum", "var sum: f32"}}, 0.25},
      {"var sum = 1; sum *= 0.5; out[0] = f64(sum);", {{"var sum", "var sum: f32"}}, 0.5},
      {"var sum = 0; sum += w; out[0] = f64(sum);", {{"var sum", "var sum: u64"}}, 0x1p40},
      {"var least = 0; least = min(least, s); out[0] = f64(least);", {{"var least", "var least: i32"}}, -2},
      {"var last = 0; last = y; out[0] = f64(last);", {{"var last", "var last: f32"}}, -7.5},
      {"var v = big; v = s; out[0] = f64(v);",
       {{"var v", "var v: i64"}, {"big", "i64(big)"}, {"s", "i64(s)"}},
       -2},
      {"let dt = 0.1; let step = dt / 2; out[0] = step * d;", {{"let dt", "let dt: f64"}}, 0.1 / 2 * 0.1},
      {"let dt = 0.1; out[0] = dt;", {{"let dt", "let dt: f64"}}, 0.1},
  });
}

TEST(Fixes, SayWhatANarrowingLoses) {
  EXPECT_EQ(fix_of("var t: u32[1]; t[0] = x;"),
            "declare the elements of `t` as f32; or, if dropping its fraction is meant, convert it with "
            "`u32(...)`.");
  EXPECT_EQ(fix_of("var t: u32[1]; t[0] *= 0.5;"), "declare the elements of `t` as f32.");
  EXPECT_THAT(fix_of("var t: f32[1]; t[0] = d;"), HasSubstr("if 7 digits are enough"));
  EXPECT_THAT(fix_of("var t: u32[1]; t[0] = w;"), HasSubstr("if its value always fits"));
  EXPECT_THAT(fix_of("atomic_add(out[0], d);"), Not(HasSubstr("u32")));
}

TEST(Fixes, GiveConstantsTheirMeaning) {
  expect_repairs({
      {"let v = 1 << 40; out[0] = f64(v);", {{"1 << 40", "u64(1) << 40"}}, 0x1p40},
      {"let v = 2 - 5; out[0] = f64(v);", {{"2 - 5", "i64(2) - 5"}}, -3},
      {"const H = 5 / 2; out[0] = H + 0;", {{"H + 0", "f64(H)"}}, 2},
      {"out[0] = f64(u64(1e15));", {{"u64(1e15)", "u64(1000000000000000)"}}, 1e15},
      {"const H = 5 / 2; out[0] = H;", {{"2", "2.0"}}, 2.5},
      {"out[0] = f64(n + 5000000000);", {{"5000000000", "u64(5000000000)"}, {"n", "u64(n)"}}, 5'000'000'003},
      {"out[0] = f64(x * (1 << 4));", {{"(1 << 4)", "f32(1 << 4)"}}, 4},
  });
}

TEST(Fixes, OfferOnlyFunctionsThatMeanTheSame) {
  expect_repairs({
      {"out[0] = f64(y / inversesqrt(x));", {{"inversesqrt", "rsqrt"}}, -3.75},
      {"out[0] = f64(x ** y);", {{"x ** y", "pow(x, y)"}}, 0x1p15},
      {"out[0] = f64(x ** 3);", {{"x ** 3", "(x * x * x)"}}, 0x1p-6},
      {"out[0] = f64(x ^ 2);", {{"x ^ 2", "x * x"}}, 0x1p-4},
      {"out[0] = f64(fmax(x, y));", {{"fmax", "max"}}, 0.25},
      {"out[0] = f64(fabsf(y));", {{"fabsf", "abs"}}, 7.5},
      {"out[0] = f64(rint(y + 1));", {{"rint", "round_even"}}, -6},
      {"out[0] = f64(tanf(x));", {{"tanf", "tan"}}, static_cast<f32>(std::tan(0.25))},
      {"out[0] = f64(sqtr(x));", {{"sqtr", "sqrt"}}, 0.5},
      {"out[0] = f64(isNan(x));", {{"isNan", "is_nan"}}, 0},
      {"shared a: u32[1]; const i = 0; const v = 2; a[i] = 5; atomic_sub(a[i], v); out[0] = f64(a[i]);",
       {{"atomic_sub(a[i], v)", "atomic_add(a[i], wrapping(0 - v))"}},
       3},
      {"let x = 1e7; out[0] = f64(x % y);", {{"x % y", "fmod(x, y)"}}, std::fmod(1e7, -7.5)},
      {"let x = 300; out[0] = f64(u8(x) + 1);", {{"u8(x)", "(x & 0xFF)"}}, 45},
      {"let x = 200; out[0] = f64(i8(x));", {{"i8(x)", "(i32(x) << 24 >> 24)"}}, -56},
      {"let (a, b) = (x, y); out[0] = f64(abs_diff(a, b));", {{"abs_diff(a, b)", "abs(a - b)"}}, 7.75},
  });
  for (const char* name : {"asinh", "acosh", "atanh", "exp10", "sign", "sinc", "erfinv", "mix", "mad", "mod",
                           "mul_lo", "atomic_nand", "subgroup_any", "subgroup_mul", "shuffle_up", "u128"}) {
    EXPECT_THAT(fix_of(fmt::format("let v = {}(x);", name)), HasSubstr("declare it with `fn`")) << name;
  }
  for (const char* name : {"tid", "line", "int", "vel_y", "sum2"}) {
    EXPECT_THAT(fix_of(fmt::format("let (vel_x, sum) = (1, 2); let v = {};", name)),
                HasSubstr("declare it with `let`"))
        << name;
  }
}

TEST(Fixes, TurnOtherLanguagesSyntaxIntoTheSameNumber) {
  expect_repairs({
      {"let (condition, a, b) = (n > 1, 4, 5); out[0] = f64(condition ? a : b);",
       {{"condition ? a : b", "select(condition, a, b)"}},
       4},
      {"let (a, b) = (0, 1 << 1); for i in a..=b { out[0] += 1; }", {{"a..=b", "a..(b) + 1"}}, 3},
      {"let (a, b, c) = (3, 2, 4); out[0] = f64(a < b < c);", {{"a < b < c", "a < b && b < c"}}, 0},
      {"var x = 1; x++; out[0] = f64(x);", {{"x++;", "x += 1;"}}, 2},
      {"var x = 1; x--; out[0] = f64(x);", {{"x--;", "x -= 1;"}}, 0},
      {"var x = 1; --x; out[0] = f64(x);", {{"--x;", "x -= 1;"}}, 0},
      {"out[0] = x as f64;", {{"x as f64", "f64(x)"}}, 0.25},
      {"out[0] = (f64)x;", {{"(f64)x", "f64(x)"}}, 0.25},
      {"out[0] = f64(x.sqrt());", {{"x.sqrt()", "sqrt(x)"}}, 0.5},
      {"if n > 5 or n > 1 { out[0] = 1; }", {{"or", "||"}}, 1},
      {"if n = 3 { out[0] = 1; }", {{"=", "=="}}, 1},
      {"if x { out[0] = 1; }", {{"x", "x != 0"}}, 1},
      {"let x = n; out[0] = f64(!x);", {{"!x", "x == 0"}}, 0},
      {"let x = n > 5; out[0] = f64(~x);", {{"~x", "!x"}}, 1},
      {"out[0] = .5;", {{".5", "0.5"}}, 0.5},
      {"let v: double = 0.1; out[0] = v;", {{"double", "f64"}}, 0.1},
  });
}

TEST(Fixes, RepairVectorsAndLoops) {
  expect_repairs({
      {"out[0] = ([x, y] * d).x;", {{"[x, y]", "f64([x, y])"}}, 0.025},
      {"let v = [0.1, 1]; out[0] = (v * d).x;", {{"let v", "let v: vec<f64, 2>"}}, 0.1 * 0.1},
      {"var v = [0, 0]; v += [x, y]; out[0] = f64(v.y);", {{"var v", "var v: vec<f32, 2>"}}, -7.5},
      {"var v = [0.0, 0]; v *= d; v = [d, d]; out[0] = v.y;", {{"var v", "var v: vec<f64, 2>"}}, 0.1},
      {"let v: vec<f64, 2> = [x, y]; out[0] = v.y;", {{"[x, y]", "f64([x, y])"}}, -7.5},
      {"let v: vec<f64, 2> = d; out[0] = v.y;", {{"d", "vec<f64, 2>(d)"}}, 0.1},
      {"let v: f64[2] = [d, 2]; out[0] = v.y;", {{"f64[2]", "array<f64, 2>"}}, 2},
      {"let v: vec3 = [1, 2, 3]; out[0] = f64(v.z);", {{"vec3", "vec<f32, 3>"}}, 3},
      {"if [x, y] < 1 { out[0] = 1; }", {{"[x, y] < 1", "all([x, y] < 1)"}}, 1},
      {"out[0] = [d, 1] * 2;", {{"[d, 1] * 2", "([d, 1] * 2)[0]"}}, 0.2},
      {"out[0] = ([[d, 1], [2, 3]] * [0, 1]).y;", {{"*", "@"}}, 3},
      {"out[0] = dot([n, n], [d, 1]);", {{"[n, n]", "f64([n, n])"}}, 3 * 0.1 + 3},
      {"out[0] = f64(inverse([[n, 0], [0, 4]])[1, 1]);",
       {{"[[n, 0], [0, 4]]", "f32([[n, 0], [0, 4]])"}},
       0.25},
      {"for i in n..0 step -1 { out[0] += f64(i); }", {{"n..0", "i64(n)..i64(0)"}}, 6},
  });
}

TEST(Fixes, TheCheckerEndsARacingUpdateWithOneAtomic) {
  const auto findings = [](const std::string& body) {
    return check(parse("kernel k(a: out u32[9]) workgroup(8) threads(8) { let i = 0; let v = 1; " + body +
                       " }"),
                 {})
        .findings;
  };
  for (const char* update : {"a[i] += v;", "a[i + 1] = a[i + 1] + v;"}) {
    const std::string fix = findings(update).at(0).fix;
    EXPECT_THAT(fix, HasSubstr("`atomic_add(a[i], v)`"));
    EXPECT_THAT(fix, Not(HasSubstr("barrier")));
  }
  EXPECT_TRUE(findings("atomic_add(a[i], v);").empty());
  EXPECT_THAT(findings("a[gid.x] = a[gid.x + 1] + gid.x;").at(0).fix,
              HasSubstr("put a `barrier()` between them"));
  EXPECT_TRUE(findings("let next = a[gid.x + 1]; barrier(); a[gid.x] = next + gid.x;").empty());
}

Error error_in_draw(const std::string& body, const std::string& functions = "") {
  return error_of("import \"std/random\"; " + functions +
                  "kernel k(y: inout f64[], m: in f64[,]) threads(1) { var r = random_stream(1, 2); " + body +
                  " }");
}

TEST(Fixes, AskAGenericCallForTheWiderType) {
  for (const char* body : {"y[0] = DRAW(r);", "y[0] += 2 * DRAW(r) - 1;", "y[0] = y[1] * DRAW(r);"}) {
    const auto drawing = [&](const std::string& draw) {
      std::string text = body;
      return error_in_draw(text.replace(text.find("DRAW"), 4, draw));
    };
    EXPECT_THAT(drawing("random_uniform").fix(), HasSubstr("write `random_uniform<f64>(r)`,"));
    EXPECT_EQ(drawing("random_uniform<f64>").code(), "none");
  }
  EXPECT_THAT(error_in_draw("let u = random_normal(r); y[0] = u;").fix(),
              HasSubstr("`random_normal<f64>(...)` on line 1"));
  EXPECT_THAT(error_in_draw("y[0] = half(f32(y[1]));", "fn half<T = f32>(x: T) -> T = x / 2;").fix(),
              Not(HasSubstr("half<f64>")));
}

TEST(Fixes, NeverEditAStandardModule) {
  for (const std::string call : {"random_below(r, 1.5)", "random_uniform<u32>(r)"}) {
    EXPECT_THAT(
        error_in_draw("let u = draw(r);", "fn draw(r: inout Random) -> u32 = u32(" + call + ");").fix(),
        HasSubstr("change the arguments of `" + call + "` on line 1"));
  }
}

TEST(Fixes, PassAParameterOnAsInout) {
  const std::string body = "y[0] = draw(r);";
  EXPECT_THAT(error_in_draw(body, "fn draw(r: Random) -> f64 = random_uniform<f64>(r);").fix(),
              ::testing::StartsWith("write `inout`"));
  EXPECT_EQ(error_in_draw(body, "fn draw(r: inout Random) -> f64 = random_uniform<f64>(r);").code(), "none");
}

TEST(Fixes, CountFromTheEndOfTheRightAxis) {
  EXPECT_THAT(error_in_draw("y[0] = m[0, -2];").fix(), HasSubstr("`len(m, 1) - 2`"));
}

TEST(Fixes, TheBuilderWidensTheOtherOperand) {
  Builder k("k");
  const auto n = k.scalar<u32>("n");
  const auto out = k.out<i64>("out", 2);
  EXPECT_THAT([&] { out[0] = cast<i64>(n + 5'000'000'000); },
              ::testing::ThrowsMessage<Error>(HasSubstr("`cast<i64>`")));
  EXPECT_THAT([&] { out[1] = cast<i64>(n * -2); }, ::testing::ThrowsMessage<Error>(HasSubstr("`cast<i64>`")));
  out[0] = cast<i64>(n) + 5'000'000'000;
  out[1] = cast<i64>(n) * -2;
  EXPECT_THAT(opened_device("reference").load(k.finish()).run(3U).get<i64>("out"),
              ::testing::ElementsAre(5'000'000'003, -6));
}

}  // namespace
}  // namespace lockstep::testing
