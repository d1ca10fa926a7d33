// Records, vectors, matrices and arrays as values, `inout` parameters, and functions as generic arguments.
#include "ir/fingerprint.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

const std::string records = R"(
  struct Body { at: vec<u32, 2>, mass: f32, alive: bool }
  struct Pair<A, B = A> { first: A, second: B, }
  struct Ring<const N> { items: array<u32, N>, next: u32 }
  struct View<T> { items: in T[], start: u32 }
  struct Sink { items: inout u32[] }
  fn body(n: u32) -> Body = Body(mass: f32(n), at: [n, n + 1], alive: n > 0);
  fn bump(x: inout u32) -> u32 { x += 1; return x; }
  fn swap<T>(a: inout T, b: inout T) { (a, b) = (b, a); }
)";

TEST(Records, AreBuiltReadAndAssigned) {
  expect_results({
      {records,
       "let b = body(3); out[0] = b.at.y; out[1] = u32(b.mass); out[2] = u32(body(0).alive);",
       {4, 3, 0}},
      {records,
       "var b: Body; b.at.x += 5; b.mass = 2; var c = b; c.at = b.at * 2; out[0] = b.at.x; out[1] = c.at.x;",
       {5, 10}},
      {records,
       "var (a, b) = (body(1), body(7)); (a, b) = (b, a); out[0] = a.at.x; out[1] = b.at.y;",
       {7, 2}},
      {records,
       "var p = Pair(first: 1, second: 2); (p.first, p.second) = (p.second, p.first); out[0] = p.first;",
       {2}},
      {records, "out[0] = select(out[0] == 0, body(4), body(9)).at.y + shuffle(body(10), 0).at.x;", {15}},
      {records,
       "var n = 0; let p = Pair(second: bump(n), first: bump(n)); out[0] = p.first * 10 + p.second;",
       {21}},
      {records, "let t = (body(1), (2)); out[0] = t.0.at.y + t.1;", {4}},
      {records + "const ORIGIN = Pair(first: 3, second: u32([4, 5]));",
       "var t: u32[ORIGIN.second.y]; out[0] = len(t);",
       {5}},
      {records + "fn f(n: u32) -> (Body, u32) { for i in 0..9 { if i == n { return (body(i), 1); } } return "
                 "(body(20), 0); }",
       "out[0] = f(3).0.at.y; out[1] = f(30).0.at.y;",
       {4, 21}},
      {"struct len { len: u32 } fn len(x: u32) -> u32 = x + 1;", "out[0] = len(len(len: 4).len);", {5}},
  });
}

TEST(Records, AreGeneric) {
  expect_results({
      {records,
       "let p = Pair(first: u64(1) << 32, second: body(2)); out[0] = u32(p.first >> 32) + p.second.at.x;",
       {3}},
      {records,
       "var p: Pair<Pair<vec<u32, 2>>>; p.second.first[1] = 6; out[0] = p.second.first.y + p.first.first.y;",
       {6}},
      {records + "fn flip<A, B>(p: Pair<A, B>) -> Pair<B, A> = Pair(first: p.second, second: p.first);",
       "out[0] = flip(Pair(first: true, second: [u32(8)])).first[0];",
       {8}},
      {records + "fn push<const N>(r: inout Ring<N>, x: u32) { r.items[r.next % N] = x; r.next += 1; }",
       "var r: Ring<1 + 1>; for i in 5..8 { push(r, i); } let same: Ring<0x2> = r; (out[0], out[1]) = "
       "same.items;",
       {7, 6}},
      {records + "type Two = Pair<u64>; fn make<T>() -> T = T(first: 1, second: 2);",
       "out[0] = u32(make<Two>().second + Two(first: 1 << 40, second: 0).first >> 39);",
       {2}},
  });
}

TEST(Records, MayNameBuffers) {
  const std::string functions = records + R"(
    struct Job { from: View<u8>, to: Sink }
    fn at<T>(v: View<T>, i: u32) -> T = v.items[v.start + i];
    fn first(a: in u8[]) -> u32 = a[0];
    fn run(job: Job) { job.to.items[0] = at(job.from, 1); atomic_add(job.to.items[1], len(job.from.items)); }
    fn view(a: in u8[]) -> View<u8> = View(items: a, start: 1);
    const T: u8[] = [4, 5, 6];)";
  expect_results({{functions,
                   "let v = view(T); run(Job(from: v, to: Sink(items: out))); out[2] = first(v.items);",
                   {6, 3, 4}}});
}

TEST(Arrays, TakeTheirTypeFromTheirContext) {
  expect_results({
      {"", "out[0] = u32(([1, 2] * (u64(1) << 32))[1] >> 32);", {2}},
      {"const V = [0.1, 1] / 3;",
       "let d = f64(1); out[0] = u32((V * d).x == f64(0.1) / 3 && V[0] * d == f64(0.1) / 3);",
       {1}},
      {"", "let v = [1, 2.5]; out[0] = u32(v.x / 2 * 10); out[1] = u32([1, -2][0] - 2 < 0);", {5, 1}},
      {"",
       "let m: mat<f64, 1, 2> = [[0.1, 1e300]]; out[0] = u32(m[0, 0] == 0.1) + len([1e300, 5000000000]);",
       {3}},
      {"const D: vec<u32, 2> = [2, 3];", "shared s: u32[D.x * D[2 - 1]]; out[0] = len(s);", {6}},
      {"", "let v = [1, out[0]] + (u32(2) - 3 + 4); (out[0], out[1]) = v;", {4, 3}},
      {"",
       "out[0] = bitcast<u32>(-[inf, 0])[0]; out[1] = bitcast<u32>(-[inf, 0][0]);",
       {0xFF800000, 0xFF800000}},
  });
}

TEST(Arrays, ComputeElementByElement) {
  expect_results({
      {"", "(out[0], out[1]) = 20 - [1, 2] * [3, 4] << [0, 1];", {17, 24}},
      {"", "let v = [1, 5, 9]; (out[0], out[1], out[2]) = select(v > 4, clamp(v, 0, 7), 100);", {100, 5, 7}},
      {"", "(out[0], out[1]) = u32(sqrt([4, 9]) + exp2([0, 3]));", {3, 11}},
      {"",
       "var m = mat<u32, 2, 2>(3); m[1] += [1, 2]; m <<= 1; m[0, 1] ^= 1; (out[0], out[1]) = m[0] + m[1];",
       {14, 17}},
      {"", "let c = [true, false]; out[0] = u32(all(c)) + 2 * u32(any(c)) + 4 * u32(all(c | !c));", {6}},
      {"",
       "(out[0], out[1]) = vec<u32, 2>([1.5, 2.5]) + vec<u32, 2>(10, 20) + subgroup_add([1, 2]);",
       {12, 24}},
      {"fn zero<T>(like: T) -> T = T(0);", "out[0] = zero([[7, 7]])[0, 1] + len([[1, 2, 3]][0]);", {3}},
      {"", "(out[0], out[1]) = [[1, 2], [3, 4]] @ [1, 1] * 2; out[2] = [1, 2] @ [3, 4];", {6, 14, 11}},
  });
}

TEST(Arrays, TakeIndicesThatTheKernelComputes) {
  expect_results({
      {"", "let v = [5, 6, 7]; for i in 0..4 { out[i] = v[i]; }", {5, 6, 7, 0}},
      {"",
       "var m: mat<u32, 2, 2>; for i in 0..3 { for j in 0..3 { m[i, j] = 10 * i + j + 1; } } (out[0], "
       "out[1]) = m[0]; (out[2], out[3]) = m[1];",
       {1, 2, 11, 12}},
      {records,
       "var all = array<Body, 3>(body(1)); let i = out[0] + 1; all[i].at[i] = 9; all[i + 1] = body(4); for k "
       "in 0..3 { out[k] = all[k].at.y; }",
       {2, 9, 5}},
      {records, "var v = [0, 0, 0]; var n = 0; v[bump(n)] += 5; out[0] = v.y + n;", {6}},
      {"fn f<const N>(v: vec<u32, N>) -> u32 { if N > 2 { return v[2]; } return 1; }",
       "out[0] = f([3, 4]);",
       {1}},
  });
}

TEST(Arrays, LeaveOnlyTheRowsOfTheirScalarSpelling) {
  const std::string head = records + "kernel k(a: inout f32[]) { ";
  EXPECT_TRUE(same_program(
      parse(
          head +
          "var p = Pair(first: [a[0], a[1]], second: a[2]); p.first[2 - 1] += p.second; a[0] = p.first.y; }"),
      parse(head + "let (l, m, n) = (a[0], a[1], a[2]); var (x, y, z) = (l, m, n); y += z; a[0] = y; }")));
}

TEST(InOut, ChangesTheCallersValue) {
  expect_results({
      {records, "var x = 1; out[0] = x + bump(x) * 10 + x * 100;", {221}},
      {records,
       "var b = body(1); swap(b.at.x, b.at.y); var c = body(5); swap(b, c); (out[0], out[1]) = c.at;",
       {2, 1}},
      {records, "var v = [1, 2]; for i in 0..3 { out[i] = bump(v[i]); } out[3] = v.x + v.y;", {2, 3, 1, 5}},
      {records, "var t: u8[1]; t[0] = 255; out[0] = bump(t[0]); out[1] = t[0]; bump(out[2]);", {256, 0, 1}},
      {records + "fn f(x: inout u32, old: u32) { bump(x); if old == 1 { return; } x = 99; }",
       "out[0] = 1; f(out[0], out[0]);",
       {2}},
      {records + "fn add(x: inout u32, y: u32) { x += y; }", "out[0] = 1; add(out[0], bump(out[0]));", {4}},
      {records, "var x = 0; let b = x > 0 && bump(x) > 0; out[0] = x;", {0}},
  });
}

TEST(Generics, TakeFunctions) {
  const std::string apply = "fn twice<fn f = next, T>(x: T) -> T = f(f(x)); fn next<T>(x: T) -> T = x + 1;";
  expect_results({
      {apply,
       "out[0] = twice(1); out[1] = u32(twice<sqrt>(81.0)); out[2] = twice<next>([1, 2]).y;",
       {3, 3, 4}},
      {apply + "fn skip(x: u32) -> u32 = twice<next>(x); fn pass<fn g>(x: u32) -> u32 = twice<g>(x);",
       "out[0] = pass<skip>(0);",
       {4}},
      {"fn f<fn min>() -> u32 = min(1, 2) * 10 + ::min(1, 2);", "out[0] = f<max>();", {21}},
  });
  EXPECT_EQ(run_text("kernel k<fn f, T>(out: out u32[1]) { out[0] = f(T(3), T(4))[1]; }",
                     {.kernel = "k<max, vec<u32, 2>>"}),
            std::vector<u32>{4});
}

TEST(Generics, TellNestedTypesFromShifts) {
  const std::string functions = records + R"(
    fn id<const N>() -> u32 = N;
    fn make<T = vec<u32, 2>>() -> T { var zero: T; return zero; }
    const A = 1;)";
  expect_results({
      {functions, "out[0] = id<8 >> 1>() + id<id<8 >> (1)>()>() + id<id<8 >> A>()>();", {12}},
      {functions,
       "out[0] = len(make<vec<u32, 3>>()) + len(make<array<Pair<vec<f32, 3>>, 4>>()) + len(make());",
       {9}},
      {functions,
       "var p: Pair<vec<u32, 2>>= make<Pair<vec<u32, 2>>>(); let v: vec<u32, 2>= p.first; out[0] = v.x + 1;",
       {1}},
      {functions,
       "let c = 4; out[0] = u32(select(LATE < 2, c < 16 >> (1), false)); } const LATE = 1; fn f() {",
       {1}},
  });
}

TEST(Names, OfNewFormsAreNotReserved) {
  expect_results({
      {"fn dot(a: u32) -> u32 = a + 1; fn vec<const N>() -> u32 = N; const all = 2; fn f<mat>(x: mat) -> mat "
       "= x;",
       "let (struct, type, array, workgroup) = (1, 2, 3, 4); out[0] = dot(struct + type) + vec<3>() + all + "
       "f(array * workgroup); out[1] = ::dot([2], [3]) + ::workgroup.x;",
       {21, 7}},
  });
}

TEST(ValueErrors, Records) {
  expect_errors_in_body(
      {
          {"let b = Pair @{ first: 1, second: 2 };", "P002", "round brackets"},
          {"let b = Pair(first @= 1, second = 2);", "P002", "`:`"},
          {"@struct Inner { x: u32 }", "P002", "outside"},
          {"let b = Pair(@1, 2);", "P002", "`Pair(first: ..., second: ...)`"},
          {"let b = @Pair(first: 1);", "P005", "add `second: ...`"},
          {"let b = Pair(first: 1, @first: 2);", "V009", "twice"},
          {"let b = Pair(first: 1, @secnod: 2);", "P004", "did you mean `second`"},
          {"let b = @Piar(first: 1, second: 2);", "P004", "did you mean `Pair`"},
          {"let b = body(@n: 1);", "P002", "in order"},
          {"let b = Body(at: [1, 2], mass: @count, alive: true);", "V002", "the field `mass` is u32"},
          {"let m = @body(1).mas;", "P004", "did you mean `mass`"},
          {"let b = body(1); @b.mass = 2;", "V006", "`b` is no variable"},
          {"var b = body(1); b = @1;", "V002", "`Body(at: ..."},
          {"var b = body(1); b.mass += @f64(1);", "V002", "the field with f64"},
          {"let b = body(1) @+ body(2);", "V003", "fields"},
          {"out[0] = @body(1);", "V002", "`body(1).at`"},
          {"let p: Pair<u32> = @Pair(first: 1.0, second: 1.0);", "V002",
           "is Pair<f32, f32>, but must be Pair<u32, u32>"},
          {"let b = select(true, body(1), @2);", "V002", "must be Body"},
          {"var r: @Ring;", "P009", "`N`"},
          {"var r: @Ring<-1>;", "V020", "negative"},
          {"const T: @Body[] = [body(1)];", "V003", "`array<Body, N>`"},
          {"let s = Sink(items: @a);", "V006", "cannot be written"},
          {"let v = View(items: out, start: 0); @v.items[0] = 1;", "V006", "`v.items` is an `in` field"},
          {"var @s = Sink(items: out);", "V003", "`let`"},
          {"let s = Sink(items: out); let t = @select(true, s, s);", "V003", "chosen"},
          {"let s = @[Sink(items: out)];", "V003", "holds buffers"},
      },
      records);
  expect_errors({
      {"struct S { next: @S } kernel k() { var s: S; }", "P007", "contains itself"},
      {"type A = B; type B = @A; kernel k() { var s: A; }", "P007", "contains itself"},
      {"struct S { x: u32, @x: u32 } kernel k() {}", "V009", "`x`"},
      {"struct S { x: u32@; } kernel k() {}", "P002", "`,`"},
      {"struct S { @} kernel k() {}", "P002", "a field"},
      {"struct S<fn @f> { x: u32 } kernel k() {}", "P009", "types and counts"},
      {"struct S { w: @f32[2] } kernel k() { let s = S(w: [1, 2]); }", "V005", "`array<f32, 2>`"},
  });
}

TEST(ValueErrors, Arrays) {
  expect_errors_in_body({
      {"let v = [1, 2]; let x = v[@2];", "P014", "from 0 to 1"},
      {"let v = [1, 2]; let x = v[@-1];", "P014", "no element -1"},
      {"let v = [1, 2]; let x = v[@0.5];", "V002", "the index is f32"},
      {"let v = [1, 2]; let x = v[0, @0];", "P005", "too many"},
      {"let v = [1, 2]; let x = @v.z;", "P004", "`[0]` to `[1]`"},
      {"let v = [1, 2, 3]; let x = @v.zx;", "P004", "`[v.z, v.x]`"},
      {"let v = [1, 2] @+ [1, 2, 3];", "V002", "vec<u32, 2> and vec<u32, 3>"},
      {"let v = [[1, 2], @[3]];", "V002", "must be vec<u32, 2>"},
      {"let v = [count, @1.5];", "V002", "this element is f32"},
      {"let v = [1, 2] @- 2;", "P003", "does not fit u32"},
      {"let v = @[];", "P013", "no elements"},
      {"let v = @vec<f32, 3>(1, 2);", "P005", "3 elements"},
      {"var v: @vec<f32>;", "P005", "`vec<f32, 3>`"},
      {"var v: vec<@u8, 2>;", "V003", "elements only"},
      {"var v: vec<@vec<f32, 2>, 2>;", "V003", "`array`"},
      {"var x = 1; x += @[1, 2];", "V002", "one scalar"},
      {"let (x, y, z) = @[1, 2];", "P005", "2 values"},
      {"let x = @dot([1, 2], [1, 2, 3]);", "V002", "one length"},
      {"let x = @cross([1, 2], [1, 2]);", "V002", "3 elements"},
      {"let x = @det(mat<f32, 5, 5>(1));", "V002", "4 x 4"},
      {"let x = @transpose([1, 2]);", "V002", "a matrix"},
      {"let x = @all([1, 2]);", "V002", "`v != 0`"},
      {"let x = [[1, 2]] @@ [[1, 2]];", "V002", "as many columns"},
      {"let x = 2 @@ [1, 2];", "V002", "`*`"},
      {"let x = @f64(dot([0.1], [0.1]));", "V002", "computed in f32"},
      {"var v = [1, 2]; atomic_add(@v[0], 1);", "V007", "in memory"},
  });
  expect_errors({
      {"fn f(a: in u32[]) {} kernel k() { f(@[1, 2]); }", "V005", "declare the parameter as `vec<u32, 2>`"},
      {"fn f<T, const N>(v: vec<T, N>) {} kernel k() { @f(1); }", "V002", "must be `vec<T, N>`"},
      {"fn f() -> @u32[2] = [1, 2]; kernel k() { f(); }", "V005", "`array<u32, 2>`"},
      {"kernel k() workgroup(@workgroup.x) {}", "P007", "not known yet"},
  });
}

TEST(ValueErrors, InOutAndFunctionArguments) {
  expect_errors_in_body(
      {
          {"let x = 1; bump(@x);", "V006", "`var`"},
          {"bump(@1);", "V006", "cannot be assigned"},
          {"var x: u64; bump(@x);", "V002", "not converted"},
          {"var x = 1; swap(x, @x);", "P015", "copy it into a `var`"},
          {"var v = [1, 2]; swap(v[count], @v.y);", "P015", "`v[count]`"},
          {"swap(out[0], @out[count]);", "P015", "same place"},
          {"fill(out, @out[0]);", "P015", "same place"},
          {"drain(@out[0], Sink(items: out));", "P015", "same place"},
          {"call<@1>();", "P009", "name of a function"},
          {"call<@nothing>();", "P004", "no function"},
      },
      records + "fn fill(a: u32[], x: inout u32) {} fn drain(x: inout u32, s: Sink) {} fn call<fn f>() {}\n");
  expect_errors({
      {"fn f(x: u32) { @x = 1; } kernel k() { f(1); }", "V006", "`inout`"},
      {"fn f(x: out u32@) {} kernel k() {}", "P002", "`inout T`"},
      {"kernel k(x: inout u32@) {}", "P002", "a scalar as its type alone"},
      {"fn f<fn g>() { @f<g>(); } kernel k() { f<min>(); }", "P007", "calls itself"},
  });
  EXPECT_EQ(error_of(records + "kernel k(a: in u32[]) { bump(a[0]); }").code(), "V006");
}

TEST(ValueLimits, AreRefusedQuickly) {
  const auto code_of = [](const std::string& declarations, const std::string& body) {
    return std::string(error_of(declarations + "kernel k(n: u32) {" + body + "}").code());
  };
  EXPECT_EQ(code_of("", "var m: mat<f32, 16, 16>; m = m @ m; m[n, n] = 1;"), "none");
  EXPECT_EQ(code_of("", "var v: vec<f32, 257>;"), "P013");
  EXPECT_EQ(code_of("", "var m: mat<f32, 256, 4294967295>;"), "P013");
  EXPECT_EQ(code_of("", "var v: vec<f32, 0>;"), "P013");
  EXPECT_EQ(code_of("", "var m: mat<f32, 17, 1>; let p = m @ transpose(m);"), "P013");
  EXPECT_EQ(code_of("", "let a0 = n;" + numbered("let a$ = [a#];", 16)), "none");
  EXPECT_EQ(code_of("", "let a0 = n;" + numbered("let a$ = [a#];", 17)), "P013");
  EXPECT_EQ(code_of("type T0 = u32;" + numbered("struct T$ { a: T#, b: T# }", 64), "var t: T64;"), "P013");
  EXPECT_EQ(code_of("type T0 = u32;" + numbered("type T$ = T#;", 5000), "var t: T5000;"), "P012");
  EXPECT_EQ(code_of("struct S<T = S> { x: T }", "var s: S;"), "P012");
  EXPECT_EQ(code_of("", "var m: mat<f32, 16, 16>;" + repeated("m = m @ m;", 1000)), "P012");
  EXPECT_EQ(code_of("", "var v: vec<u32, 256>;" + repeated("v[n] = 1;", 20'000)), "P012");
  for (const char* opener : {"[", "a[0][", "f<vec<", "P(x: "})
    EXPECT_NE(code_of("", "let x = " + repeated(opener, 100'000)), "none") << opener;
  EXPECT_EQ(code_of("", "let x = n" + repeated("[0].x", 100'000) + ";"), "V033");
  EXPECT_EQ(code_of("", "var x: " + repeated("array<", 100'000)), "V033");
  EXPECT_EQ(code_of("", "let v = [n, n]; let x = " + repeated("v[", 1000) + "n" + repeated("]", 1000) + ";"),
            "none");
}

}  // namespace
}  // namespace lockstep::testing
