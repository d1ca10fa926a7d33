// Mistakes: their codes, where the caret stands, and what the report says. Then the limits.
#include <random>

#include "support/files.h"
#include "text/stored_source.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

TEST(Errors, AReportShowsTheLineACaretAndAFix) {
  EXPECT_STREQ(
      error_of("kernel k(counts: out u32[4]) {\r\n  cuonts[0] = 1;\r\n}", {.file_name = "k.lk"}).what(),
      "k.lk:2:3: error P004: there is no value named `cuonts`\n"
      "    2 |   cuonts[0] = 1;\n"
      "      |   ^\n"
      "Fix: did you mean `counts`?");
}

TEST(Errors, Syntax) {
  expect_errors_in_body({
      {"let x = count > 0 @? 1 : 2;", "P001", "select("},
      {"let x = 1 @\xE2\x88\x92 2;", "P001", "ASCII"},
      {"trap(@\"open);", "P001", "not closed"},
      {"trap(\"a@\\q\");", "P001", "no escape"},
      {"@/* open", "P001", "*/"},
      {"let x = 1@\n let y = 2;", "P002", "no `;`"},
      {"let x = (1 + 2@;", "P002", "`)`"},
      {"let x = 1 + @;", "P002", "a value"},
      {"let x = 1 < 2 @< 3;", "P002", "chained"},
      {"let x = count @as u64;", "P002", "u64(x)"},
      {"let @mut x = 1;", "P002", "`var`"},
      {"let @for = 1;", "P002", "backquotes"},
      {"let x = a.@len();", "P002", "`len(a)`"},
      {"out.@append(1);", "P002", "`append(out, ...)`"},
      {"@assert a[0] > 0;", "P002", "parentheses"},
      {"let x = a[@-1];", "P003", "`len(a) - 1`"},
      {"let x = a[1, @2];", "P005", "one axis"},
      {"var x = 0; x+@+;", "P002", "+= 1"},
      {"if count > 0 @and count < 3 { }", "P002", "`&&`"},
      {"let x = count *@* 2;", "P002", "`pow(x, y)`"},
      {"atomic_add(@&out[0], 1);", "P002", "no pointers"},
      {"let x = @(f32)count;", "P002", "`f32(x)`"},
      {"out[0][@1] = 1;", "P005", "one axis"},
      {"if count @= 1 { }", "P002", "=="},
      {"for @(i = 0; i < 4; i += 1) { }", "P002", "first..end"},
      {"for i in 0..@=3 { }", "P002", "half open"},
      {"@barrier;", "P002", "barrier();"},
      {"@retrun;", "P002", "`return`"},
      {"@u32 x = 1;", "P002", "let name"},
      {"@count + 1;", "P002", "neither"},
      {"var t: u32[2] @= [1, 2];", "P002", "zeros"},
      {"shared s: u32@;", "P002", "T[N]"},
  });
  expect_errors({
      {"@kernal k() {}", "P002", "`kernel`"},
      {"kernel k() @{ if true { }", "P002", "never closed"},
      {"kernel k() @workgroups(4) {}", "P002", "did you mean `workgroup`"},
      {"kernel k() threads(1) @threads(2) {}", "P002", "twice"},
      {"kernel k() @workgroup(1, 1, 1, 1) {}", "P005", "4 sizes"},
      {"kernel k(a: @u32[]) {}", "P002", "direction"},
      {"kernel k(a: @inuot u32[]) {}", "P002", "did you mean `inout`"},
      {"kernel k(a: out @u32[]) {}", "P002", "no size"},
      {"kernel k(a: in u32[@4]) {}", "P002", "cannot have a size"},
      {"kernel k(u32 @n) {}", "P002", "name: type"},
  });
  EXPECT_EQ(error_of("").code(), "P011");
  EXPECT_EQ(error_of("\xFF\xFEk").message(), "the source is UTF-16");
  EXPECT_EQ(error_of(std::string("kernel k() {}\0", 14)).code(), "P001");
}

TEST(Errors, LiteralsAndTypes) {
  expect_errors_in_body({
      {"let x = @4294967296;", "P003", "u64("},
      {"let x = u64(@18446744073709551616);", "P003", "does not fit u64"},
      {"let x = i32(@2147483648);", "P003", "-2147483648 to 2147483647"},
      {"let x = @-2147483649;", "P003", "does not fit i32"},
      {"let x = count + @-1;", "P003", "`i64`"},
      {"let x = @1e39;", "P003", "f64("},
      {"let x = @1u;", "P003", "suffixes"},
      {"let x = @0x;", "P003", "no number"},
      {"const T: u8[] = [1, @256];", "P003", "does not fit u8"},
      {"const BIG = 1 << 4; let x = 1.0 + @BIG;", "V003", "f32"},
      {"let x = count * @1.5;", "V002", "f32(count)"},
      {"let x = count @+ u64(1);", "V002", "u64"},
      {"if @count { }", "V002", "!= 0"},
      {"while @1 { }", "V002", "`true`"},
      {"out[@f32(0)] = 1;", "V002", "the index is f32"},
      {"var sum = 0; sum += @f32(count);", "V002", "var sum: f32"},
      {"out[0] = @f32(1);", "V002", "`u32(...)`"},
      {"let x = @barrier();", "V002", "no value"},
      {"let x = 1 + @(1, 2);", "V002", "tuple"},
      {"return @1;", "V002", "`out` buffer"},
      {"let x = 1.0 @% 2.0;", "V003", "f32"},
      {"let x = @!count;", "V003", "~x"},
      {"let x = @u8(count);", "V003", "elements only"},
      {"let x = @bitcast<u64>(count);", "V003", "width"},
      {"const T: @bool[] = [true];", "V003", "u8"},
  });
}

TEST(Errors, NamesAndPlaces) {
  expect_errors_in_body({
      {"let x = @Count;", "P004", "did you mean `count`"},
      {"let x = @popcnt(1);", "P004", "`popcount`"},
      {"let x = @powf(2.0, 3.0);", "P004", "write `pow`"},
      {"@printf(count);", "P004", "`print("},
      {"let x: @float = 1;", "P004", "`f32`"},
      {"let x = @threadIdx.x;", "P004", "`lid`"},
      {"{ let inner = 1; } let x = @inner;", "P004", "in a block around it"},
      {"let x = @a(1);", "P004", "square"},
      {"let x = @gid.w;", "P004", "no axis"},
      {"let pair = (1, 2); let x = @pair.2;", "P004", "`.0` to `.1`"},
      {"let x = @gid;", "V005", "gid.x"},
      {"let x = @a;", "V005", "len("},
      {"let x = @count[0];", "V005", "neither a buffer"},
      {"let x = 1; @x = 2;", "V006", "`var`"},
      {"@count += 1;", "V006", "`var`"},
      {"@a[0] = 1;", "V006", "inout"},
      {"atomic_add(@out, 1);", "V007", "counts[i]"},
      {"@break;", "V008", "outside"},
      {"let x = @min(1);", "P005", "2 arguments"},
      {"let x = @bitcast(1);", "P005", "bitcast<u32>"},
      {"let (x, y, z) = @(1, 2);", "P005", "2 values"},
      {"const T: u32[3] = @[1, 2];", "P005", "2 elements"},
      {"var t: u32[@count];", "P006", "length"},
      {"let n = a[0]; var t: u32[@n];", "P006", "length"},
      {"const N = @gid.x; let x = N;", "P006", "a constant"},
      {"const if @count { }", "V002", "bool"},
      {"var t: u32[65536 @* 65536];", "V020", "overflows"},
      {"var t: u32[@-1];", "V020", "negative"},
  });
}

TEST(Errors, Declarations) {
  expect_errors({
      {"fn f() { g(); } fn g() { @f(); } kernel k() { f(); }", "P007", "calls itself"},
      {"const A = B; const B = @A; kernel k() { let x = A; }", "P007", "itself"},
      {"@const T: u32[] = [T[0]]; kernel k() { let x = T[0]; }", "P007", "itself"},
      {"fn @f(x: u32) -> u32 { if x > 0 { return 1; } } kernel k() { f(1); }", "P008", "without a result"},
      {"fn @f() -> u32 { while true { break; } } kernel k() { f(); }", "P008", "without a result"},
      {"fn f<T>() {} kernel k() { @f(); }", "P009", "`T`"},
      {"kernel @k<T>() {}", "P009", "k<...>"},
      {"fn f() { @break; } kernel k() { for i in 0..2 { f(); } }", "V008", "same function"},
      {"fn f() { let y = @x; } kernel k() { let x = 1; f(); }", "P004", "in the call of `f` on line 1"},
      {"fn f(a: in u32[]) { @a[0] = 1; } kernel k(b: inout u32[]) { f(b); }", "V006", "`in` parameter"},
      {"fn f(a: inout u32[]) {} kernel k(b: in u32[]) { f(@b); }", "V006", "cannot be written"},
      {"fn f(a: u32[]) {} kernel k(b: in u8[]) { f(@b); }", "V002", "holds u8"},
      {"fn f(a: u32[4]) {} kernel k() { var t: u32[3]; f(@t); }", "V002", "must have 4"},
      {"fn f(x: f32) {} kernel k() { f(@lane); }", "V002", "`x` is u32"},
      {"fn f() {} fn @f() {} kernel k() {}", "V009", "line 1"},
      {"kernel k(a: u32, @a: u32) {}", "V009", "`a`"},
      {"kernel k(a: out u32[@gid.x]) {}", "V011", "host"},
      {"fn f() -> u32 { trap(\"no\"); } kernel k(a: out u32[@f()]) {}", "V011", "host"},
      {"kernel @k() workgroup(0) {}", "V012", "1024"},
      {"kernel k(n: u32) workgroup(@n) {}", "P006", "workgroup"},
  });
}

TEST(Errors, NamesAreCheckedInUnusedCode) {
  expect_errors(
      {
          {"fn f(count: u32) -> u32 = @cuont;", "P004", "did you mean `count`"},
          {"fn f() { @sqtr(1.0); }", "P004", "`sqrt`"},
          {"fn f(x: @float) {}", "P004", "`f32`"},
          {"fn f() -> vec<@T, 3> {}", "P004", "named `T`"},
          {"fn f<T>(a: in T[@N]) {}", "P004", "named `N`"},
          {"fn f() { for i in 0..2 { } let j = @i; }", "P004", "named `i`"},
          {"fn f() { let x = @x; }", "P004", "named `x`"},
          {"fn f() { if true { let x = 1; } else { let y = @x; } }", "P004", "named `x`"},
          {"fn f() { for i in 0..2 step @s { } }", "P004", "named `s`"},
          {"const A = @B;", "P004", "named `B`"},
          {"struct S { x: @Missing }", "P004", "`struct`"},
          {"type V = @Missing;", "P004", "no type"},
      },
      "kernel k() {} ");
  expect_errors_in_body({{"const if false { @nonsense(); }", "P004", "no function"},
                         {"const for i in 0..0 { out[i] = @j; }", "P004", "named `j`"}});
  EXPECT_EQ(error_of("kernel k() {} kernel other() { x = 1; }", {.kernel = "k"}).code(), "P004");
  EXPECT_EQ(error_of(R"(
    const N = 2;
    fn unused<T, const M = N, fn g = min>(a: in T[M], x: f32) -> vec<T, M> {
      if false { } else if { let t = g(lane, gid.x); } t > 0 { let u = t; } else { return T(t) + x + true; }
    }
    kernel other(b: out u32[n], n: u32) threads(resident) { unused<u8, N, max>(b, inf); }
    kernel k() {})",
                     {.kernel = "k"})
                .code(),
            "none");
}

TEST(Errors, AStoredKernelOpensWithMistakesInUnusedCode) {
  const std::string stored = "fn f() { nonsense(); } kernel k(out: out u32[1]) { out[0] = 7; }";
  EXPECT_EQ(error_of(stored).code(), "P004");
  EXPECT_EQ(run_text(text::upgrade_source(stored)), std::vector<u32>{7});
}

// Whatever is cut from a source or put into it, the result is a program or an `Error`.
TEST(Errors, DamagedSourcesAreRefusedCleanly) {
  const std::string page = read_file("docs/language.md") + read_file("docs/values.md");
  std::minstd_rand random(1);
  u32 refused = 0;
  for (std::size_t at = page.find("```lk\n"); at != std::string::npos; at = page.find("```lk\n", at + 1)) {
    const std::string source = page.substr(at + 6, page.find("```", at + 6) - at - 6);
    for (u32 round = 0; round < 500; ++round) {
      std::string damaged = source;
      const std::size_t from = random() % source.size();
      const std::string piece = source.substr(from, random() % 6);
      const std::size_t to = random() % source.size();
      const Error error = error_of(damaged.replace(to, random() % 6, piece));
      if (error.code() == "none") continue;
      EXPECT_FALSE(error.fix().empty()) << damaged;
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

std::string kernel(const std::string& body) { return "kernel k(x: u32, out: out u32[1]) {" + body + "}"; }
std::string code_of(const std::string& source) { return std::string(error_of(source).code()); }

TEST(Limits, ExpressionDepth) {
  const auto chain = [](u32 depth) { return kernel("out[0] = x" + repeated(" + x", depth - 1) + ";"); };
  const auto nest = [](u32 depth) {
    return kernel("out[0] = " + repeated("1 + (", depth - 1) + "x" + repeated(")", depth - 1) + ";");
  };
  expect_round_trip(parse(chain(1024)));
  expect_round_trip(parse(nest(1024)));
  EXPECT_EQ(code_of(chain(1025)), "V033");
  EXPECT_EQ(code_of(nest(1025)), "V033");
  EXPECT_EQ(code_of(kernel("let v0 = x;" + numbered("let v$ = v# + 1;", 5000))), "none");
  for (const char* opener : {"(", "-", "!", "abs(", "out[", "x + ", "(1, ", "true && "}) {
    EXPECT_EQ(code_of(kernel("out[0] = " + repeated(repeated(opener, 1000), 1000))), "V033") << opener;
  }
}

TEST(Limits, AFunctionOfOneValueAddsNoStatement) {
  const std::string calls = kernel(repeated("out[0] = next(next(x));", 33'400));
  EXPECT_EQ(code_of("fn next(x: u32) -> u32 { return x + 1; }" + calls), "V019");
  EXPECT_EQ(code_of("fn next(x: u32) -> u32 = x + 1;" + calls), "none");
  EXPECT_EQ(code_of("fn next(x: u32) -> u32 = 1.5;" + calls), code_of(kernel("out[0] = 1.5;")));
}

TEST(Limits, BlockDepth) {
  const auto nest = [](u32 depth) { return kernel(repeated("if x > 0 {", depth) + repeated("}", depth)); };
  expect_round_trip(parse(nest(256)));
  EXPECT_EQ(code_of(nest(257)), "V018");
  EXPECT_EQ(code_of(kernel(std::string(1'000'000, '{'))), "V018");
  EXPECT_EQ(code_of(kernel("if true {}" + repeated(" else const if true {}", 1000))), "none");
}

TEST(Limits, LongChainsOfArmsAddNoDepth) {
  expect_round_trip(parse(kernel("if x == 0 {}" + numbered(" else if x == $ { out[0] = $; }", 10'000))));
  expect_round_trip(
      parse(kernel("if x == 0 {}" + numbered(" else if x > $ && out[0] == $ { out[0] = $; }", 1000))));
  expect_round_trip(parse("fn f(x: u32) -> u32 {" + numbered("if x == $ { return #; } let y = x;", 1000) +
                          "return 0; }" + kernel("f(x);")));
}

TEST(Limits, Statements) {
  expect_round_trip(parse(kernel(repeated("out[0] = x + 1;\n", 100'000))));
  EXPECT_EQ(code_of(kernel(repeated("out[0] = 1;\n", 100'001))), "V019");
}

TEST(Limits, Inlining) {
  EXPECT_EQ(code_of("fn f0() {}" + numbered("fn f$() { f#(); f#(); }", 64) + kernel("f64();")), "V019");
  EXPECT_EQ(code_of("fn g0() -> u32 { return 1; }" + numbered("fn g$() -> u32 { return g#() + g#(); }", 64) +
                    kernel("g64();")),
            "V019");
  EXPECT_EQ(code_of("const C0 = 1;" + numbered("const C$ = C# + C#;", 64) + kernel("let y = C64;")), "P012");
  EXPECT_EQ(code_of("const C0 = 1;" + numbered("const C$ = C#;", 5000) + kernel("let y = C5000;")), "P012");
  const std::string long_trap = "fn g0() { trap(\"" + std::string(1'000'000, 'a') + "\"); }";
  EXPECT_EQ(code_of(long_trap + numbered("fn g$() { g#(); g#(); }", 14) + kernel("g14();")), "P012");
  const auto calls = [](u32 depth) {
    return "fn g0() -> u32 { return 1; }" + numbered("fn g$() -> u32 { return g#(); }", depth) +
           kernel("g" + std::to_string(depth) + "();");
  };
  EXPECT_EQ(code_of(calls(500)), "none");
  EXPECT_EQ(code_of(calls(5000)), "P012");
}

}  // namespace
}  // namespace lockstep::testing
