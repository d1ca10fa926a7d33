// What each form of the language computes, on the interpreter.
#include <fmt/core.h>

#include <cfenv>
#include <filesystem>
#include <map>
#include <random>

#include "helpers/temporary_folder.h"
#include "ir/fingerprint.h"
#include "support/files.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

void expect_values(const std::vector<std::pair<std::string, u32>>& expressions) {
  for (const auto& [expression, value] : expressions)
    expect_results({{"", "out[0] = " + expression + ";", {value}}});
}

TEST(Language, LiteralsTakeTheTypeOfTheirContext) {
  expect_values({
      {"0xFF + 0b101 + 1_000", 1260},
      {"u32(u64(4294967297) >> 32)", 1},
      {"u32((1 << 40) + u64(0) >> 38)", 4},
      {"u32(select(true, 5000000000, 1) / u64(1000))", 5000000},
      {"u32(-7 / 2)", 0xFFFFFFFD},
      {"u32(-(7) < 0)", 1},
      {"u32(u64(-1) >> 32)", 0xFFFFFFFF},
      {"u32(i64(-9223372036854775808) >> 32)", 0x80000000},
      {"u32(i32(0x80000000) >> 31)", 0xFFFFFFFF},
      {"u32(-3.0)", 0},
      {"u32(f32(7 / 2) * 2)", 6},
      {"u32(7 / 2 * 2.0)", 7},
      {"u32(sqrt(16))", 4},
      {"u32(bool(2))", 1},
      {"u32(bitcast<u64>(1.0) >> 32)", 0x3FF00000},
  });
}

TEST(Language, FloatLiteralsAreRoundedOnce) {
  expect_values({
      {"bitcast<u32>(7.038531e-26)", 0x15AE43FD},
      {"bitcast<u32>(f32(0x1000001000000001))", 0x5D800001},
      {"bitcast<u32>(f32(3000000000))", 0x4F32D05E},
      {"bitcast<u32>(0x1.8p-3)", 0x3E400000},
      {"bitcast<u32>(0x1p-149)", 1},
      {"bitcast<u32>(0x1.fffffep127)", 0x7F7FFFFF},
      {"bitcast<u32>(1e-45)", 1},
      {"bitcast<u32>(-0.0)", 0x80000000},
      {"bitcast<u32>(-inf)", 0xFF800000},
      {"bitcast<u32>(nan)", 0x7FC00000},
      {"u32(bitcast<u64>(f64(0.1)))", 0x9999999A},
      {"u32(bitcast<u64>(f64(0x1p-1074)))", 1},
  });
}

TEST(Language, TheCallersRoundingModeChangesNoLiteral) {
  const std::string source =
      "const T: f32[] = [1.0 / 3.0]; kernel k(out: out f32[1]) { out[0] = 0.1 + T[0]; }";
  const Program expected = parse(source);
  std::fesetround(FE_DOWNWARD);
  const Program program = parse(source);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_DOWNWARD);
  EXPECT_TRUE(same_program(program, expected));
}

TEST(Language, OperatorsHaveRustsPrecedence) {
  expect_values({
      {"1 + 2 * 3", 7},
      {"20 - 5 - 3", 12},
      {"1 << 2 + 1", 8},
      {"6 & 3 << 1", 6},
      {"1 | 6 ^ 3 & 2", 5},
      {"u32(6 & 1 == 0)", 1},
      {"u32(true || false && false)", 1},
      {"u32(!true == false)", 1},
      {"~0 >> 28", 15},
      {"u32(- -3 - -2)", 5},
  });
}

TEST(Language, Statements) {
  expect_results({
      {"",
       "var x = 7; x += 3; x -= 1; x *= 8; x /= 2; x %= 29; x <<= 4; x >>= 1; x |= 3; x &= 62; x ^= 1; "
       "out[0] = x;",
       {59}},
      {"", "var n = 3; for i in 1..n { n += 1; out[i] = n; }", {0, 4, 5}},
      {"", "for i in -2..1 { out[u32(i + 2)] = u32(-i); }", {2, 1, 0}},
      {"", "for i: u64 in 4294967296..4294967298 { out[0] += 1; }", {2}},
      {"",
       "var i = 0; while i < 9 { i += 1; if i == 2 { continue; } if i == 4 { break; } out[0] += i; }",
       {4}},
      {"", "let x = 1; { let x = x + 1; out[0] = x; } out[1] = x;", {2, 1}},
      {"", "var x: u32; for i in 0..2 { var t: u32[1]; t[0] += 1; x += t[0]; } out[0] = x;", {2}},
      {"", "if false { } else if { let t = out[0] + 2; } t == 1 { } else if t == 2 { out[0] = t; }", {2}},
      {"", "out[0] = 1; return; out[0] = 2;", {1}},
  });
}

TEST(Language, EffectsHappenFromLeftToRightAndOnce) {
  const std::string next = "fn next(a: inout u32[]) -> u32 { a[0] += 1; return a[0]; }";
  expect_results({
      {next, "out[next(out)] = next(out);", {2, 2}},
      {next, "out[next(out)] += 5;", {1, 5}},
      {next, "out[1] = u32((1 << next(out)) + u64(next(out) * 10));", {2, 22}},
      {next, "out[1] = u32(false && next(out) > 0) + u32(true || next(out) > 0);", {0, 1}},
      {next, "out[1] = u32(true && next(out) > 0) + u32(false || next(out) > 5);", {2, 1}},
      {next, "out[1] = select(true, next(out), next(out));", {2, 1}},
      {next, "while next(out) < 3 && out[0] > 0 { out[1] += 1; }", {3, 2}},
      {"", "let unused = atomic_add(out[0], 1);", {1}},
  });
}

TEST(Language, OnlyARightSideThatCanBeSeenMakesABranch) {
  EXPECT_FALSE(parse("kernel k(n: u32) { var x = 1; let b = n > 0 && min(x, n) > 1; }").uses(Op::If));
  EXPECT_TRUE(parse("kernel k(a: in u32[]) { let b = len(a) > 0 && a[0] > 1; }").uses(Op::If));
  EXPECT_TRUE(parse("kernel k() { let b = lane > 0 && ballot(true) > 1; }").uses(Op::If));
}

TEST(Language, Names) {
  expect_results({
      {"", "let `a b` = 1; let `if` = 2; let x = 4; out[0] = `a b` + `\\x69f` + `x`;", {7}},
      {"", "let in = 1; let inout = 2; let scratch = 4; for i in in..inout { out[0] = i + scratch; }", {5}},
      {"",
       "let lane = ::lane + 3; let len = len(out); let gid = ::gid.x + 1; out[0] = lane + len + gid;",
       {5}},
      {"fn min(a: u32, b: u32) -> u32 { return ::min(a, b) + 10; }", "out[0] = min(1, 2);", {11}},
      {"", "let a = 1; let b = 2; out[0] = u32(select(a < b, b > (a), false));", {1}},
      {"", "out[0] = u32(select(lane < 1, 2 > (1), false));", {1}},
      {"const A = 1; const B = 2;", "out[0] = u32(select(A < B, B > (A), false));", {1}},
      {"/* a\n comment */", "out[0] /* here */ = 1; // and here", {1}},
  });
}

TEST(Language, ConstantsAndTables) {
  expect_results({
      {"const N = M + 1; const M = 2;",
       "out[0] = N; out[1] = u32(1.0 / N * 9.0); out[2] = u32(N - i64(5) < 0);",
       {3, 3, 1}},
      {"const A = 1; const B = A + 1;", "let A = 10; const C = B + 1; let B = 20; out[0] = C + A + B;", {33}},
      {"const N: u64 = 1 << 32;", "out[0] = u32(N >> 31);", {2}},
      {"const T: i8[3] = [-128, 2 * 3, 127,];",
       "for i in 0..4 { out[i] = u32(T[i]); }",
       {0xFFFFFF80, 6, 127, 0}},
      {"const T: u8[] = [1, 2, 3];",
       "out[0] = load<u32>(T, 1); var t: u32[T[2] + len(T)]; out[1] = len(t);",
       {0x0302, 6}},
      {"", "const H: f16[2] = [0.1, inf]; out[0] = bitcast<u32>(H[0]);", {0x3DCCC000}},
      {"fn up(a: u32, b: u32) -> u32 { return (a + b - 1) / b; }",
       "shared s: u8[up(10, 4)]; out[0] = len(s);",
       {3}},
      {"const N = 0;", "var t: u32[select(N > 0 && N < 9, N - 1, 2)]; out[0] = len(t);", {2}},
      {"", "const if 1 > 2 { barrier(1); } else if true { out[0] = 1; } else { 1.0 = out; }", {1}},
      {"", "if false { } else const if false { barrier(1); } else { out[0] = 1; }", {1}},
  });
}

TEST(Language, FunctionsAndTuples) {
  const std::string divide =
      "fn divide(n: u32, d: u32) -> (u32, u64) { if d == 0 { return (9, 9); } return (n / d, u64(n % d)); }";
  expect_results({
      {divide, "let (q, r) = divide(7, 2); out[0] = q; out[1] = u32(r); out[2] = divide(1, 0).0;", {3, 1, 9}},
      {divide, "let pair = divide(7, 2); var (q, _) = pair; q += u32(pair.1); out[0] = q;", {4}},
      {"", "var (a, b) = (1, 2); (a, b) = (b, a); (out[0], out[1]) = (a, b);", {2, 1}},
      {"fn f(x: u32) -> u32 { return x + 1; }", "out[0] = f(f(f(0)));", {3}},
      {"fn count() -> u32 { shared s: u32[1]; s[0] += 1; barrier(); return s[0]; }",
       "out[0] = count() + count();",
       {2}},
      {"fn f(a: u32[]) { if a[0] == 1 { return; } a[0] += 1; }", "f(out); f(out); out[1] = 5;", {1, 5}},
      {"fn f() -> u32 { var i = 0; while true { i += 1; if i == 3 { return i; } } }", "out[0] = f();", {3}},
      {"fn f(x: u32) -> u32 { if x < 2 { return 4; } trap(\"large\"); }", "out[0] = f(1);", {4}},
      {"fn f() -> u32 { trap(\"never\"); }", "if out[0] == 1 { out[0] = f(); }", {0}},
  });
}

TEST(Language, Generics) {
  expect_results({
      {"fn twice<T>(x: T) -> T { return x + x; }",
       "out[0] = twice(2); out[1] = u32(twice(1.5)); out[2] = u32(twice<u64>(1 << 31) >> 32);",
       {4, 3, 1}},
      {"fn sum<const A, const B>() -> u32 { return A + B; }", "let sum = sum<1, 2>(); out[0] = sum;", {3}},
      {"fn pick<T>(a: T, b: T) -> u32 { return size_of<T>(); }", "out[0] = pick(1, u64(1));", {8}},
      {"fn f<T, const N>(x: T, a: T[N]) -> u32 { return N * size_of<T>() + u32(x); }",
       "var t: u16[5]; out[0] = f(1, t);",
       {11}},
      {"fn f<T = f64, const N = size_of<T>() + 1>() -> u32 { return N; }",
       "out[0] = f(); out[1] = f<u8>(); out[2] = f<u8, 1 << 4>();",
       {9, 2, 16}},
      {"fn f<const N>() -> i64 { return N; } fn g<const N>() -> i64 { return f<N - 5>(); }",
       "out[0] = u32(g<-1>());",
       {0xFFFFFFFA}},
      {"fn f<const N: u64>() -> u32 { return u32(N >> 32); }",
       "out[0] = f<8589934592>(); out[1] = f<1 << 33>();",
       {2, 2}},
      {"fn f<const B>() -> u32 { const if B { return 1; } return 2; }",
       "out[0] = f<true>(); out[1] = f<(1 > 2)>();",
       {1, 2}},
  });
  expect_values({
      {"size_of<bf16>()", 2},
      {"u32(is_float<f16>()) + 2 * u32(is_signed<i8>()) + 4 * u32(is_signed<f32>())", 3},
      {"max_value<u8>()", 255},
      {"u32(min_value<i16>())", 0xFFFF8000},
      {"u32(max_value<i64>() >> 32)", 0x7FFFFFFF},
      {"u32(max_value<f16>())", 65504},
      {"bitcast<u32>(min_value<f32>())", 0xFF7FFFFF},
  });
}

TEST(Language, TheCallerChoosesAKernelAndItsGenerics) {
  const std::string source =
      "kernel a(out: out u32[1]) { out[0] = 1; }\n"
      "kernel b<T = u8, const N = 2>(out: out u32[N]) workgroup(N) { out[gid.x] = size_of<T>(); }";
  EXPECT_EQ(run_text(source, {.kernel = "a"}), std::vector<u32>{1});
  EXPECT_EQ(run_text(source, {.kernel = "b"}), std::vector<u32>(2, 1));
  EXPECT_EQ(run_text(source, {.kernel = "b<f64, 3>"}), std::vector<u32>(3, 8));
  EXPECT_EQ(error_of(source).code(), "P011");
  EXPECT_EQ(error_of(source, {.kernel = "c"}).code(), "P011");
  EXPECT_EQ(error_of(source, {.kernel = "b<f64"}).code(), "P002");
  EXPECT_EQ(error_of(source, {.kernel = "b<u8, 1, 1>"}).code(), "P005");
}

TEST(Language, AKernelsHeader) {
  const Program program = parse(
      "kernel k(b: scratch u8[n * len(a)], a: inout f16[], n: u32) threads(resident) workgroup(2, 3) {}");
  EXPECT_EQ(program.workgroup(), (Extent{2, 3, 1}));
  EXPECT_TRUE(program.threads().resident);
  EXPECT_EQ(program.parameters()[0].kind, SymbolKind::Scratch);
  EXPECT_EQ(program.parameters()[0].size.back().op, Op::Mul);
  EXPECT_EQ(program.parameters()[1].type, Type::F16);
  EXPECT_FALSE(parse("kernel k(resident: u32) threads(resident) {}").threads().resident);
  expect_round_trip(program);
}

TEST(Language, FilesAsEditorsSaveThem) {
  const Program clean = parse("// one\nkernel k(out: out u32[1]) {\n  out[0] = 1;\n}\n");
  for (const char* saved : {"\xEF\xBB\xBF// one\r\nkernel k(out: out u32[1]) {\r\n\tout[0] = 1;\r\n}",
                            "// one\rkernel k(out: out u32[1]) {\r\xC2\xA0out[0] = 1;\r}\r"}) {
    EXPECT_TRUE(same_program(parse(saved), clean));
    EXPECT_EQ(parse(saved).position(1).line, 3);
  }
}

TEST(Imports, AreRelativeReadOnceAndMayFormCycles) {
  const std::map<std::string, std::string> files = {
      {"lib/a.lk",
       R"(import "deep/b.lk"; import "../main.lk"; fn a() -> u32 { return B + MAIN; } kernel other() {})"},
      {"lib/deep/b.lk", "import \"../a.lk\";\nconst B = 4; fn broken() -> u32 { return true; }"},
  };
  u32 reads = 0;
  ParseOptions options{.file_name = "main.lk", .read_import = [&](const std::string& path) {
                         ++reads;
                         return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
                       }};
  const std::string head = R"(import "lib/a.lk"; import "./lib/deep/b.lk"; const MAIN = 1; )";
  EXPECT_EQ(run_text(head + "kernel k(out: out u32[1]) { out[0] = a(); }", options), std::vector<u32>{5});
  EXPECT_EQ(reads, 2);

  const Error error = error_of(head + "kernel k() { broken(); }", options);
  EXPECT_EQ(error.location().file, "lib/deep/b.lk");
  EXPECT_EQ(error.location().line, 2);
  EXPECT_TRUE(error.message().ends_with("(in the call of `broken` on line 1 of main.lk)")) << error.what();
  EXPECT_EQ(error_of(head + "const B = 1; kernel k() {}", options).code(), "V009");
  EXPECT_EQ(error_of("import \"absent.lk\"; kernel k() {}", options).code(), "P010");
  options.kernel = "other";
  EXPECT_EQ(parse(head, options).name(), "other");
}

TEST(Imports, ComeFromTheFileSystemByDefault) {
  const TemporaryFolder temporary;
  const std::string& folder = temporary.path();
  std::filesystem::create_directory_symlink(".", folder + "/link");
  write_file(folder + "/size.lk", {bytes_of(R"(import "link/size.lk"; const SIZE = 96;)")});
  write_file(folder + "/main.lk", {bytes_of(R"(import "size.lk"; kernel k() workgroup(SIZE) {})")});
  EXPECT_EQ(parse_file(folder + "/main.lk").workgroup().x, 96);
  EXPECT_EQ(error_of("import \"link\"; kernel k() {}", {.file_name = folder + "/other.lk"}).code(), "P010");
}

/// Random nests of branches and loops, with `@` where they return.
class ReturningBodies {
 public:
  std::string block(u32 depth, bool in_loop) {
    std::string text;
    for (u32 count = pick(4); count > 0; --count) text += statement(depth, in_loop);
    if (pick(3) == 0) text += "@";
    return text;
  }

 private:
  u32 pick(u32 count) { return random_() % count; }
  std::string condition() { return fmt::format("(gid.x + trace[gid.x]) % {} == 0", 2 + pick(4)); }
  std::string braces(u32 depth, bool in_loop) { return "{ " + block(depth + 1, in_loop) + " }\n"; }

  std::string statement(u32 depth, bool in_loop) {
    const u32 kind = depth == 3 ? 0 : pick(8);
    if (kind == 1 && in_loop) return "if " + condition() + (pick(2) == 0 ? " { break; }" : " { continue; }");
    if (kind == 2) return "for i in 0..3 " + braces(depth, true);
    if (kind == 3) return (pick(2) == 0 ? "const if true " : "const if false ") + braces(depth, in_loop);
    if (kind < 4) return fmt::format("trace[gid.x] = trace[gid.x] * 31 + {};\n", pick(100));
    std::string text = "if " + condition();
    text += braces(depth, in_loop);
    if (kind >= 6) text += "else if " + condition();
    if (kind >= 6) text += braces(depth, in_loop);
    return kind % 2 == 0 ? text : text + "else " + braces(depth, in_loop);
  }

  std::minstd_rand random_{1};
};

std::string with_returns(const std::string& body, std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < body.size(); ++i) {
    text += body[i] == '@' ? fmt::format(fmt::runtime(pattern), i) : std::string(1, body[i]);
  }
  return text;
}

// A kernel's `return` is one row, and so is the oracle for the branches and loops that a function's becomes.
TEST(Language, AFunctionReturnsAsAKernelWould) {
  ReturningBodies bodies;
  for (u32 round = 0; round < 200; ++round) {
    const std::string body = bodies.block(0, false) + "@";
    const std::string direct =
        "kernel k(out: out u32[64]) workgroup(32) threads(32) { shared trace: u32[32];" +
        with_returns(body, "{{ out[gid.x] = trace[gid.x]; out[gid.x + 32] = {}; return; }}") + "}";
    const std::string inlined =
        "fn f(trace: inout u32[]) -> u32 {" + with_returns(body, "return {};") +
        "} kernel k(out: out u32[64]) workgroup(32) threads(32) { out[gid.x + 32] = f(out); }";
    ASSERT_EQ(run_text(inlined), run_text(direct)) << inlined;
  }
}

TEST(Language, AGuardingReturnNeedsNoLoop) {
  EXPECT_FALSE(
      parse("fn f(x: u32) -> u32 { if x == 0 { return 1; } let y = x * x; if y == 4 { return 2; } return y; }"
            "kernel k() { f(gid.x); }")
          .uses(Op::Loop));
}

TEST(Language, AVaryingReturnMakesOnlyItsOwnFunctionNonUniform) {
  EXPECT_EQ(
      error_of("fn f(x: u32) { for i in 0..2 { if x == i { return; } } } kernel k() { f(gid.x); barrier(); }")
          .code(),
      "none");
  const std::string waits = "fn f(x: u32) { for i in 0..2 { if x == i { return; } } barrier(); }";
  EXPECT_EQ(error_of(waits + "kernel k() { f(wid.x); }").code(), "none");
  EXPECT_EQ(error_of(waits + "kernel k() { f(gid.x); }").code(), "V010");
}

}  // namespace
}  // namespace lockstep::testing
