// Steps, indices, vectors and matrices give the same programs as their twins in the kernel language.
#include <gtest/gtest.h>
#include <lockstep/builder_vectors.h>
#include <lockstep/text.h>

#include "builder/twins.h"
#include "helpers/error_code.h"

namespace lockstep {
namespace {

template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };
template <class A, class B>
concept Multiplies = requires(A a, B b) { matmul(a, b); };
template <class A>
concept Inverts = requires(A a) { inverse(a); };

static_assert(Adds<Vec<f32, 2>, Vec<f32, 2>> && Adds<Vec<f32, 2>, int> && Adds<Expr<i32>, Mat<i32, 2, 3>>);
static_assert(!Adds<Vec<f32, 2>, Vec<f32, 3>> && !Adds<Vec<f32, 2>, Vec<f64, 2>> &&
              !Adds<Vec<u32, 2>, float>);
static_assert(Multiplies<Mat<f32, 2, 3>, Vec<f32, 3>> && !Multiplies<Mat<f32, 2, 3>, Mat<f32, 2, 3>>);
static_assert(Inverts<Mat<f64, 4, 4>> && !Inverts<Mat<i32, 2, 2>> && !Inverts<Mat<f32, 5, 5>>);
static_assert(!std::is_constructible_v<Vec<f32, 3>, Expr<f32>, Expr<f32>>);

TEST(BuilderTwins, Steps) {
  Builder k("k");
  auto a = k.inout<i64>("a");
  k.for_(k.gid_x(), a.len(), k.groups_x() * 256, [&](const auto& i) { a[i] += 1; });
  k.for_<i32>(9, -1, -2, [&](const auto& i) { a[i] = 2; });
  k.for_<i64>(a[0], a[1], a[2], [&](const auto& i) { a[3] += i; });
  expect_twin(k, R"(
    kernel k(a: inout i64[]) {
      for i in gid.x..len(a) step groups.x * 256 { a[i] += 1; }
      for i in 9..-1 step -2 { a[i] = 2; }
      for i in a[0]..a[1] step a[2] { a[3] += i; }
    })");
}

TEST(BuilderTwins, IndicesOfEveryIntegerType) {
  Builder k("k");
  auto at = k.in<i16>("at");
  auto bytes = k.in<u8>("bytes");
  auto n = k.scalar<u64>("n");
  auto a = k.inout<u32>("a");
  auto i = k.var<i64>(-1);
  a[at[n]] = a[i] + load<u32>(bytes, n + 1);
  atomic_add(a[i * 2], bytes[at[0]]);
  expect_twin(k, R"(
    kernel k(at: in i16[], bytes: in u8[], n: u64, a: inout u32[]) {
      var i: i64 = -1;
      a[at[n]] = a[i] + load<u32>(bytes, n + 1);
      atomic_add(a[i * 2], bytes[at[0]]);
    })");
}

TEST(BuilderTwins, Vectors) {
  Builder k("k");
  auto a = k.inout<f32>("a");
  auto dt = k.scalar<f32>("dt");
  const Vec<f32, 3> u{a[0], a[1], 2};
  const Vec<f32, 3> v(a[2], dt, a[3]);
  const auto normal = cross(u, v);
  const auto w = (1 - normal * dt + u) / v;
  const FixedVar sum(k, -w);
  k.for_(0, 3, [&](const auto& i) {
    sum = sum.load() * w;
    const auto chosen = w.at(i);  // Apart, since C++ compilers order the two sides differently.
    sum.element(1) += chosen;
  });
  const auto least = elementwise([](const auto& x, const auto& y) { return min(x, y); }, sum.load(), u);
  const auto whole = cast<i32>(least);
  a[0] = dot(u, least);
  a[whole[0]] = cast<f32>(whole[1] + whole[2]);
  expect_twin(k, R"(
    kernel k(a: inout f32[], dt: f32) {
      let u = [a[0], a[1], 2];
      let v = [a[2], dt, a[3]];
      let w = (1 - cross(u, v) * dt + u) / v;
      var sum = -w;
      for i in 0..3 { sum *= w; let chosen = w[i]; sum.y += chosen; }
      let least = min(sum, u);
      let whole = i32(least);
      a[0] = dot(u, least);
      a[whole.x] = f32(whole.y + whole.z);
    })");
}

TEST(BuilderTwins, Matrices) {
  Builder k("k");
  auto a = k.inout<f64>("a");
  const Mat<f64, 2, 3> wide{a[0], a[1], a[2], a[3], a[4], 1};
  const auto square = matmul(transpose(wide), wide);
  const auto solved = matmul(inverse(square), wide[1]);
  const auto again = matmul(solved, square);
  a[0] = det(square);
  a[1] = dot(again, square[2]);
  expect_twin(k, R"(
    kernel k(a: inout f64[]) {
      let wide = [[a[0], a[1], a[2]], [a[3], a[4], 1]];
      let square = transpose(wide) @ wide;
      let again = inverse(square) @ wide[1] @ square;
      a[0] = det(square);
      a[1] = dot(again, square[2]);
    })");
}

TEST(BuilderVectors, RefuseWhatScalarsRefuse) {
  Builder k("k");
  Builder other("other");
  const Vec<f32, 2> v{k.constant(1.0F), 2};
  EXPECT_EQ(testing::code_of([] { Vec<f32, 2>(1, 2); }), "B002");
  EXPECT_EQ(testing::code_of([&] { v* other.constant(1.0F); }), "B001");
  EXPECT_EQ(testing::code_of([&] { v * 0.1; }), "B005");
  std::optional<Vec<f32, 2>> inner;
  k.loop([&] { inner = v + v; });
  EXPECT_EQ(testing::code_of([&] { dot(*inner, v); }), "V004");
  EXPECT_THROW(v[2], std::out_of_range);
}

}  // namespace
}  // namespace lockstep
