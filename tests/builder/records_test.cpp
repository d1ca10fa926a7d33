// The builder's buffers of `bool`, vectors, matrices and records, and such values as parameters.
#include <gmock/gmock.h>
#include <lockstep/builder_records.h>

#include "builder/twins.h"
#include "helpers/devices.h"
#include "ir/signature.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct Body {
  Vec<f32, 3> position;
  Expr<f64> mass;
  Expr<bool> is_fixed;

  static auto fields() {
    return std::tuple{field("position", &Body::position), field("mass", &Body::mass),
                      field("is_fixed", &Body::is_fixed)};
  }
};

struct Tagged {
  Expr<u32> tag;
  Body body;
  Expr<u32> count;

  static auto fields() {
    return std::tuple{field("tag", &Tagged::tag), field("body", &Tagged::body),
                      field("count", &Tagged::count)};
  }
};

struct Graph {
  Array<u32, Access::ReadOnly> offsets;
  ShapedArray<u32, 2> table;
  CompositeArray<bool> seen;
  Expr<u32> nodes;

  static auto fields() {
    return std::tuple{field("offsets", &Graph::offsets), field("table", &Graph::table),
                      field("seen", &Graph::seen), field("nodes", &Graph::nodes)};
  }
};

const std::string records = R"(
  struct Body { position: vec<f32, 3>, mass: f64, is_fixed: bool }
  struct Tagged { tag: u32, body: Body, count: u32 })";

template <class Array>
concept Writes = requires(Array array, Body body) { array[0] = body; };
static_assert(Writes<CompositeArray<Body>> && !Writes<CompositeArray<Body, 1, Access::ReadOnly>>);
static_assert(!Writes<CompositeArray<Tagged>>);

void expect_same_parameters(const Program& built, const Program& parsed) {
  ASSERT_EQ(built.parameters().size(), parsed.parameters().size());
  for (u32 i = 0; i < built.parameters().size(); ++i) {
    EXPECT_EQ(built.parameters()[i].name, parsed.parameters()[i].name);
    EXPECT_EQ(type_text(built, i), type_text(parsed, i));
  }
}

TEST(BuiltRecords, AreLoadedAndStoredWholeAndByField) {
  Builder k("k");
  auto bodies = k.in<Body>("bodies");
  auto tagged = k.inout<Packed<Tagged>, 2>("tagged", Strides::Any);
  k.threads(8);
  auto i = k.gid_x();
  const Body body = bodies[i].load();
  tagged(i, 1).field(&Tagged::body) = body;
  auto y = tagged(2, i).field(&Tagged::body).field(&Body::position).element(1).load();
  auto count = cast<u32>(y);
  tagged(i, 0).field(&Tagged::count) = count;
  const std::string source = records + R"(
    kernel k(bodies: in Body[], tagged: inout strided packed Tagged[,]) threads(8) {
      let i = gid.x;
      let body = bodies[i];
      tagged[i, 1].body = body;
      let count = u32(tagged[2, i].body.position.y);
      tagged[i, 0].count = count;
    })";
  expect_same_parameters(expect_twin(k, source), parse(source));
}

TEST(BuiltRecords, ShareTheirBuffersWithBoolsVectorsAndMatrices) {
  Builder k("k");
  auto m = k.in<Mat<f32, 2, 3>>("m");
  auto v = k.scratch<Vec<f32, 3>, 2>("v", {m.len(), m.len()});
  auto flags = k.out<bool>("flags", m.len());
  auto i = k.gid_x();
  const auto row = m[i].load()[1];
  v(i, i) = row;
  auto is_less = row[0] < row[2];
  flags[i] = is_less;
  const std::string source = R"(
    kernel k(m: in mat<f32, 2, 3>[], v: scratch vec<f32, 3>[len(m), len(m)], flags: out bool[len(m)]) {
      let i = gid.x;
      let whole = m[i];
      v[i, i] = whole[1];
      let is_less = whole[1, 0] < whole[1, 2];
      flags[i] = is_less;
    })";
  expect_same_parameters(expect_twin(k, source), parse(source));
}

TEST(BuiltRecords, AreParametersPartByPart) {
  Builder k("k");
  k.parameter<Graph>("graph");
  k.parameter<Tagged>("one");
  k.parameter<Mat<i32, 2, 2>>("m");
  k.threads(1);
  expect_same_parameters(k.finish(), parse(records + R"(
    struct Graph { offsets: in u32[], table: inout u32[,], seen: inout bool[], nodes: u32 }
    kernel k(graph: Graph, one: Tagged, m: mat<i32, 2, 2>) threads(1) {})"));
}

class BuiltRecordsOn : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(BuiltRecordsOn);

TEST_P(BuiltRecordsOn, LieAsCStructsAndAreChecked) {
  struct HostBody {
    std::array<f32, 3> position;
    f64 mass;
    bool is_fixed;
  };
  Builder k("lift");
  auto bodies = k.inout<Body>("bodies");
  auto by = k.parameter<Vec<f32, 3>>("by");
  auto shift = k.scalar<i64>("shift");
  auto moved = k.out<bool>("moved", bodies.len());
  auto i = k.over(bodies.len());
  moved[i] = false;
  Body body = bodies[cast<i64>(i) + shift].load();
  k.if_(!body.is_fixed, [&] {
    moved[i] = true;
    bodies[i].field(&Body::position) = body.position + by;
  });
  const Kernel kernel = device().load(k.finish());
  const std::vector<HostBody> given = {{{1, 2, 3}, 4, false}, {{5, 6, 7}, 8, true}};
  const auto run = [&](i64 by_index) {
    return kernel.run(HostSpan(Type::U8, std::as_bytes(std::span(given))), 10.0F, 20.0F, 30.0F, by_index);
  };
  const Results results = run(0);
  EXPECT_THAT(results.get<u8>("moved"), ElementsAre(1, 0));
  std::array<HostBody, 2> after{};
  std::memcpy(after.data(), results.get<u8>("bodies").data(), sizeof after);
  EXPECT_THAT(after[0].position, ElementsAre(11, 22, 33));
  EXPECT_THAT(after[1].position, ElementsAre(5, 6, 7));
  EXPECT_EQ(after[0].mass, 4);
  EXPECT_THAT([&] { run(-1); },
              ThrowsMessage<Error>(HasSubstr("the index -1 is outside `bodies`, whose length is 2")));
}

}  // namespace
}  // namespace lockstep::testing
