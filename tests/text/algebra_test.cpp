// The functions on vectors and matrices give, byte for byte, what plain C++ gives in the order that
// docs/values.md and docs/std.md state.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

#include "helpers/devices.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

template <class T>
using Vector = std::vector<T>;
template <class T>
using Matrix = std::vector<Vector<T>>;

template <class T>
T dot(const Vector<T>& a, const Vector<T>& b) {
  T sum = a[0] * b[0];
  for (std::size_t i = 1; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

template <class T>
Vector<T> column(const Matrix<T>& m, std::size_t j) {
  Vector<T> result;
  for (const Vector<T>& row : m) result.push_back(row[j]);
  return result;
}

template <class T>
Matrix<T> without(Matrix<T> m, std::size_t i, std::size_t j) {
  m.erase(m.begin() + i);
  for (Vector<T>& row : m) row.erase(row.begin() + j);
  return m;
}

template <class T>
T det(const Matrix<T>& m) {
  const auto term = [&](std::size_t j) { return m[0][j] * det(without(m, 0, j)); };
  switch (m.size()) {
    case 1: return m[0][0];
    case 2: return term(0) - term(1);
    case 3: return (term(0) - term(1)) + term(2);
    default: return ((term(0) - term(1)) + term(2)) - term(3);
  }
}

constexpr std::string_view source = R"(
  import "std/vector";
  fn put<T, const N>(out: inout T[], at: inout u32, v: vec<T, N>) {
    const for k in 0..N { out[at + k] = v[k]; }
    at += N;
  }
  fn put_rows<T, const R, const C>(out: inout T[], at: inout u32, m: mat<T, R, C>) {
    for r in 0..R { put(out, at, m[r]); }
  }
  kernel k<T, const N>(each: u32, x: in T[], y: in T[], out: out T[len(x) / (N * N) * each])
      workgroup(32) threads(len(x) / (N * N)) {
    let (a, b) = (load_mat<N, N>(x, gid.x), load_mat<N, N>(y, gid.x));
    let (u, v) = (a[0], b[1]);
    var at = gid.x * each;
    put(out, at, [dot(u, v), u @ v, det(a), length_squared(u), length(u), distance(u, v), sum(u), trace(a),
                  fold<max>(u)]);
    put_rows(out, at, a @ b);
    put_rows(out, at, inverse(a));
    put_rows(out, at, transpose(a));
    put_rows(out, at, outer(u, v));
    put_rows(out, at, identity<T, N>() + diagonal(u));
    put_rows(out, at, [a @ v, v @ a, normalize(u), lerp(u, v, b[0, 0])]);
    put(out, at, [u, v] @ b @ u);
    const if N == 3 { put(out, at, cross(u, v)); }
  })";

template <class T>
Vector<T> expected_results(const Matrix<T>& a, const Matrix<T>& b) {
  const std::size_t n = a.size();
  const Vector<T>& u = a[0];
  const Vector<T>& v = b[1];
  const auto vector = [&](auto element) {
    Vector<T> result;
    for (std::size_t i = 0; i < n; ++i) result.push_back(element(i));
    return result;
  };
  const Vector<T> apart = vector([&](auto i) { return u[i] - v[i]; });
  const Vector<T> ones(n, 1);
  const T length = std::sqrt(dot(u, u));
  Vector<T> out = {dot(u, v),
                   dot(u, v),
                   det(a),
                   dot(u, u),
                   length,
                   std::sqrt(dot(apart, apart)),
                   dot(u, ones),
                   dot(vector([&](auto i) { return a[i][i]; }), ones),
                   *std::max_element(u.begin(), u.end())};
  const auto put = [&](auto element) {
    for (std::size_t i = 0; i < n; ++i) out.push_back(element(i));
  };
  const auto put_rows = [&](auto element) {
    for (std::size_t i = 0; i < n; ++i) put([&](std::size_t j) { return element(i, j); });
  };
  put_rows([&](auto i, auto j) { return dot(a[i], column(b, j)); });
  put_rows([&](auto i, auto j) {
    return ((i + j) % 2 == 0 ? det(without(a, j, i)) : -det(without(a, j, i))) / det(a);
  });
  put_rows([&](auto i, auto j) { return a[j][i]; });
  put_rows([&](auto i, auto j) { return u[i] * v[j]; });
  put_rows([&](auto i, auto j) { return i == j ? 1 + u[i] : 0; });
  put([&](auto i) { return dot(a[i], v); });
  put([&](auto i) { return dot(v, column(a, i)); });
  put([&](auto i) { return u[i] / length; });
  put([&](auto i) { return u[i] + (v[i] - u[i]) * b[0][0]; });
  for (const Vector<T>& row : {u, v})
    out.push_back(dot(vector([&](auto j) { return dot(row, column(b, j)); }), u));
  if (n == 3)
    out.insert(out.end(), {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]});
  return out;
}

template <class T, class Bits>
void expect_stated_order(const Device& device, std::size_t n) {
  constexpr u32 cases = 64;
  std::mt19937_64 random(n);
  Vector<T> x;
  Vector<T> y;
  Vector<T> expected;
  for (u32 i = 0; i < cases; ++i) {
    // Sizes differ widely, so that another order rounds differently. Small integers give zeros of both signs,
    // and singular matrices.
    const auto number = [&] {
      if (i % 4 == 0) return static_cast<T>(static_cast<int>(random() % 3) - 1);
      const auto digits = static_cast<T>(static_cast<i64>(random()));
      return std::ldexp(digits, static_cast<int>(random() % 12) - 69);
    };
    const auto matrix = [&](Vector<T>& flat) {
      Matrix<T> m(n, Vector<T>(n));
      for (Vector<T>& row : m) {
        for (T& element : row) flat.push_back(element = number());
      }
      return m;
    };
    const Matrix<T> a = matrix(x);
    for (const T result : expected_results(a, matrix(y))) expected.push_back(result);
  }

  const Program program = parse(source, {.kernel = fmt::format("k<{}, {}>", name_of(type_of<T>), n)});
  expect_round_trip(program);
  const auto each = static_cast<u32>(expected.size() / cases);
  const Vector<T> out = device.load(program).run(each, x, y).template get<T>("out");
  ASSERT_EQ(out.size(), expected.size());
  for (std::size_t i = 0; i < out.size(); ++i) {
    const u64 bits = std::isnan(expected[i]) ? canonical_nan(type_of<T>) : std::bit_cast<Bits>(expected[i]);
    ASSERT_EQ(std::bit_cast<Bits>(out[i]), bits)
        << "order " << n << ", case " << i / each << ", result " << i % each;
  }
}

class Algebra : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Algebra);

TEST_P(Algebra, FollowsTheStatedOrder) {
  for (const std::size_t n : {2, 3, 4}) expect_stated_order<f32, u32>(device(), n);
  expect_stated_order<f64, u64>(device(), 3);
}

TEST_P(Algebra, MovesTheExamplesPointsAndKeepsTheirMomentum) {
  constexpr f32 dt = 0.001F;
  constexpr u32 points = 100;
  Vector<f32> position;
  Vector<f32> velocity;
  Vector<f32> strain;
  for (u32 i = 0; i < points; ++i) {
    const u32 row = i / 10;
    position.insert(position.end(),
                    {0.4F + 0.02F * static_cast<f32>(i % 10), 0.4F + 0.02F * static_cast<f32>(row)});
    velocity.insert(velocity.end(), {i % 10 < 5 ? 2.0F : -1.0F, 0});
    strain.insert(strain.end(), {1.1F, 0, 0, 1});
  }
  const Program program = parse_file("examples/material_points.lk");
  const auto step = [&](const Device& on) {
    return on.load(program).run(32U, dt, Vector<f32>(position), Vector<f32>(velocity),
                                Vector<f32>(4 * points), Vector<f32>(strain));
  };
  const auto results = step(device());
  const auto reference = step(opened_device("reference"));
  for (const char* name : {"position", "velocity", "gradient", "strain"})
    EXPECT_EQ(results.get<f32>(name), reference.get<f32>(name)) << name;

  const Vector<f32>& after = results.get<f32>("velocity");
  std::array<f64, 2> mean{};
  for (std::size_t i = 0; i < after.size(); ++i) mean[i % 2] += after[i] / points;
  EXPECT_NEAR(mean[0], 0.5, 1e-4);
  EXPECT_NEAR(mean[1], -9.8 * dt, 1e-4);
  EXPECT_GT(after[0], 2) << "the stretched body pulls its left edge inward";
}

}  // namespace
}  // namespace lockstep::testing
