// Arrays with axes, arrays of records, and records as parameters.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/check.h>
#include <lockstep/optimizer.h>

#include <algorithm>

#include "helpers/devices.h"
#include "ir/ssa.h"
#include "lower/bounds.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<u32>;

class Arrays : public DeviceTest {
 protected:
  /// Runs the printed text, so each test also shows that printing keeps the signature.
  static Kernel load(const std::string& source) {
    const Program program = parse(source);
    expect_round_trip(program);
    return device().load(parse(print(program)));
  }
};
LOCKSTEP_ON_EVERY_DEVICE(Arrays);

Words counting(u32 length) {
  Words words(length);
  for (u32 i = 0; i < length; ++i) words[i] = i;
  return words;
}

TEST_P(Arrays, KeepTheirShapeThroughAProduct) {
  const Kernel multiply = load(R"(
    kernel multiply(a: in u32[,], b: in u32[,], c: out u32[len(a, 0), len(b, 1)]) over(i < len(c, 0), j < len(c, 1)) {
      for k in 0..len(a, 1) { c[i, j] += a[i, k] * b[k, j]; }
    })");
  constexpr u32 rows = 19, inner = 3, columns = 37;
  const Words a = counting(rows * inner), b = counting(inner * columns);
  Words expected(std::size_t{rows} * columns);
  for (u32 at = 0; at < expected.size(); ++at) {
    for (u32 k = 0; k < inner; ++k)
      expected[at] += a[at / columns * inner + k] * b[k * columns + at % columns];
  }
  const Results results = multiply.run(shaped(a, {rows, inner}), shaped(b, {inner, columns}));
  EXPECT_EQ(results.get<u32>("c"), expected);
  EXPECT_EQ(results.shape("c"), (ArrayShape{.axes = 2, .extents = {rows, columns}}));
  EXPECT_TRUE(multiply.run(shaped(Words(), {0, inner}), shaped(b, {inner, columns})).get<u32>("c").empty());
}

TEST_P(Arrays, TestEachIndexAgainstItsOwnExtent) {
  const Kernel kernel = load(R"(
    kernel k(a: inout u32[,,,], got: out u32[6]) workgroup(1) threads(1) {
      got[0] = a[1, 0, 2, 1];
      got[1] = a[0, 0, 0, 2];
      got[2] = a[1, 0, i32(-1), 0];
      got[3] = a[0, 0, u64(1) << 32, 1];
      got[4] = atomic_add(a[0, 1, 0, 0], 100);
      got[5] = atomic_add(a[i64(1), 0, 0, 0], 100);
      a[0, 0, 3, 0] = 77;
    })");
  Words a = counting(12);
  const Results results = kernel.run(shaped(a, {2, 1, 3, 2}));
  EXPECT_THAT(results.get<u32>("got"), ElementsAre(11, 0, 0, 0, 0, 6));
  a[6] += 100;
  EXPECT_EQ(results.get<u32>("a"), a);
}

TEST_P(Arrays, FollowStrides) {
  const Kernel copy = load(R"(
    fn at<T>(a: in T[,], i: u32, j: u32) -> T = a[i, j];
    kernel copy(from: in strided u32[,], to: inout strided u32[,]) over(i < len(from, 0), j < len(from, 1)) {
      to[i, j] = at(from, i, j) + 10 * stride(from, 0);
    })");
  const Words from = counting(6), to(11, 99);
  EXPECT_THAT(copy.run(shaped(from, {3, 2}, {1, 3}), shaped(to, {3, 2}, {4, 2})).get<u32>("to"),
              ElementsAre(10, 99, 13, 99, 11, 99, 14, 99, 12, 99, 15));
  EXPECT_THAT(copy.run(shaped(from, {3, 2}, {0, 1}), shaped(from, {3, 2})).get<u32>("to"),
              ElementsAre(0, 1, 0, 1, 0, 1));
}

constexpr const char* tile_source = R"(
    fn columns<T, const R, const C>(a: in T[R, C]) -> u32 = C;
    kernel k(out: out u32[4, 8]) workgroup(8, 4) threads(8, 4) {
      shared tile: vec<u32, 2>[4, 8];
      var seen: bool[2, 3];
      seen[1, 2] = lid.x > 3;
      tile[lid.y, lid.x] = [lid.x, lid.y];
      barrier();
      out[lid.y, lid.x] = tile[3 - lid.y, lid.x].y * 100 + tile[0, lid.x, lid.y] + columns(seen) * 10 * u32(seen[1, 2]);
    })";

TEST_P(Arrays, MayBeSharedOrLocal) {
  const Words out = load(tile_source).run().get<u32>("out");
  for (u32 at = 0; at < 32; ++at)
    EXPECT_EQ(out[at], (3 - at / 8) * 100 + (at < 8 ? at : 0) + (at % 8 > 3 ? 30 : 0)) << at;
}

struct Mixed {
  u32 id;
  f64 mass;
  std::array<f32, 3> position;
};
#pragma pack(push, 1)
struct Packed {
  bool is_fixed;
  i64 charge;
  f32 radius;
};
#pragma pack(pop)

TEST_P(Arrays, HoldRecordsAsCDoes) {
  const Kernel kernel = load(R"(
    struct Mixed { id: u32, mass: f64, position: vec<f32, 3> }
    struct Packed { is_fixed: bool, charge: i64, radius: f32 }
    fn grow(x: inout f32) { x *= 2; }
    kernel k(mixed: inout Mixed[], small: inout packed Packed[], heavy: out bool[len(mixed)]) over(i < len(mixed)) {
      heavy[i] = mixed[i].mass > 1;
      mixed[i].mass += 0.1;
      mixed[i].position[i] = small[i].radius;
      atomic_add(mixed[0].id, 1);
      grow(small[i].radius);
      var p = small[i];
      p.is_fixed = !p.is_fixed;
      p.charge = -p.charge;
      small[i] = p;
    })");
  std::vector<Mixed> mixed = {{7, 0.5, {1, 2, 3}}, {8, 2.5, {4, 5, 6}}};
  std::vector<Packed> small = {{true, i64{5} << 40, 0.25F}, {false, -3, 1.5F}};
  const Results results = kernel.run(into({Type::U32, std::as_writable_bytes(std::span(mixed))}),
                                     into({Type::U8, std::as_writable_bytes(std::span(small))}));
  EXPECT_THAT(results.get<u8>("heavy"), ElementsAre(0, 1));
  EXPECT_EQ(mixed[0].id, 9U);
  EXPECT_EQ(mixed[1].mass, 2.5 + 0.1);
  EXPECT_THAT(mixed[0].position, ElementsAre(0.25F, 2, 3));
  EXPECT_THAT(mixed[1].position, ElementsAre(4, 1.5F, 6));
  const std::vector<Packed> expected = {{false, -(i64{5} << 40), 0.5F}, {true, 3, 3.0F}};
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(small)), std::as_bytes(std::span(expected))));
}

TEST_P(Arrays, ComeInRecordsByName) {
  const Kernel kernel = load(R"(
    struct Grid { cells: in u32[,], sums: inout u32[], by: vec<u32, 2> }
    fn cell(g: Grid, i: u32) -> u32 = g.cells[i, g.by.x] * g.by.y;
    kernel k(g: Grid, out: out u32[len(g.cells) + g.by.x]) over(i < len(g.cells)) {
      out[i] = cell(g, i);
      g.sums[i] += 1;
    })");
  const Words cells = counting(6), sums = {5, 6, 7};
  const Results results = kernel.run(named("g.by.1", 10), named("g.sums", sums), named("g.by.0", 1),
                                     named("g.cells", shaped(cells, {3, 2})));
  EXPECT_THAT(results.get<u32>("out"), ElementsAre(10, 30, 50, 0));
  EXPECT_THAT(results.get<u32>("g.sums"), ElementsAre(6, 7, 8));
}

TEST(Shapes, ThatDoNotFitAreRefused) {
  const Kernel kernel = opened_device("reference")
                            .load(parse("kernel k(a: in u32[,], s: inout strided vec<u32, 2>[], flat: in "
                                        "u32[], out: out u32[2, 3]) threads(1) {}"));
  const Words six(6), five(5);
  Words storage(6);
  const Argument a = shaped(six, {2, 3});
  const std::vector<std::pair<std::string, std::function<void()>>> mistakes = {
      {"is given no shape", [&] { kernel.run(six, six, six); }},
      {"has 2 axes", [&] { kernel.run(shaped(six, {1, 2, 3}), six, six); }},
      {"(2, 4) for 6", [&] { kernel.run(shaped(six, {2, 4}), six, six); }},
      {"for 0 elements", [&] { kernel.run(shaped(Words(), {1 << 16, 1 << 16}), six, six); }},
      {"C order", [&] { kernel.run(shaped(six, {2, 3}, {1, 2}), six, six); }},
      {"elements of 8 bytes", [&] { kernel.run(a, five, six); }},
      {"span 4 elements", [&] { kernel.run(a, shaped(six, {2}, {3}), six); }},
      {"may overlap", [&] { kernel.run(a, shaped(six, {2}, {0}), six); }},
      {"`flat` is given the shape", [&] { kernel.run(a, six, shaped(six, {7})); }},
      {"storage of the shape (3, 2)", [&] { kernel.run(a, six, six, shaped(into(storage), {3, 2})); }},
      {"are no shape", [&] { shaped(six, {1, 1, 1, 1, 6}); }},
  };
  for (const auto& [says, call] : mistakes) {
    EXPECT_THAT(call, ::testing::ThrowsMessage<Error>(::testing::AllOf(HasSubstr("R014"), HasSubstr(says))));
  }
  EXPECT_THAT([&] { kernel.run(a, six, six, named("len(a, 0)", 1)); },
              ::testing::ThrowsMessage<Error>(HasSubstr("has no parameter")));
}

TEST(Shapes, HaveClearMistakesInTheSource) {
  expect_errors({
      {"kernel k(a: in u32[,,,@,]) {}", "P005", "at most four axes"},
      {"kernel k(a: out u32[2,@]) {}", "P002", "all axes, or of none"},
      {"kernel k(a: in u32[@2, 2]) {}", "P002", "`[,]`"},
      {"kernel k(a: out strided @u32[2]) {}", "P002", "remove `strided`"},
      {"kernel k(a: in u32[,]) { let x = a[@0]; }", "P005", "has 2 axes"},
      {"kernel k(a: in u32[,]) { let x = a[0, 0, @0]; }", "P005", "one index too many"},
      {"kernel k(a: in u32[,]) { let x = len(a, @2); }", "P014", "no axis 2"},
      {"kernel @k(a: inout u32[,]) {}", "V022", "`over(i < len(a, 0), j < len(a, 1))`"},
      {"kernel k(a: out u32[@len(b, 1)], b: out u32[1, 1]) threads(1) {}", "V011", "not known yet"},
      {"fn f(a: in u32[]) {} kernel k(a: in u32[,]) { f(@a); }", "V002", "declare `a` with `[,]`"},
      {"fn f(a: in u32[2, 3]) {} kernel k() { var t: u32[2, 4]; f(@t); }", "V002", "4 elements on axis 1"},
      {"struct P { a: i32, b: f32 } kernel k(p: inout P[]) threads(1) { @atomic_add(p[0].a, 1); }", "V007",
       "its own"},
      {"struct P { a: in u32[] } kernel k(p: in @P[]) {}", "V003", "holds buffers"},
      {"kernel k() { shared @s: u32[1 << 16, 1 << 16]; }", "V013", "smaller"},
      {"kernel k() threads(1) @over(i < 2) {}", "P002", "remove `threads"},
      {"kernel k() over(i < 2) workgroup(2, @2) {}", "V012", "more axes"},
      {"kernel k() over(i @in 2) {}", "P002", "give each index its bound"},
  });
}

TEST(Shapes, OfSharedArraysAreKnownToTheBoundsPass) {
  Ssa ssa = to_ssa(parse("kernel k(a: in u32[]) { shared s: u32[5, 7]; s[a[0], a[1]] = 1; }").data());
  ssa = lower::remove_settled_checks(std::move(ssa));
  const Rows& rows = ssa.rows;
  const auto store = std::ranges::find(rows.ops, Op::Store) - rows.ops.begin();
  EXPECT_NE(rows.marks.at(store) & mark::in_bounds, 0);
}

TEST(Shapes, OutlastTheOptimizer) {
  const Program program = optimize(parse(tile_source));
  const Results results = opened_device("reference").load(parse(print(program))).run();
  EXPECT_EQ(results.shape("out"), (ArrayShape{.axes = 2, .extents = {4, 8}}));
}

TEST(Shapes, GetTheCheckersWarning) {
  const Program program = parse("kernel k(a: inout u32[,]) workgroup(4) threads(4) { a[0, gid.x] = 1; }");
  const Words six(6);
  const CheckReport report = check(program, std::array{shaped(six, {2, 3})});
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_TRUE(report.passed());
  EXPECT_EQ(report.findings[0].message, "invocation 3 has an index outside `a`");
}

}  // namespace
}  // namespace lockstep::testing
