// Builder programs run, and misuse is an error that points into the user's file.
#include <gmock/gmock.h>
#include <lockstep/lockstep.h>

#include <algorithm>
#include <numeric>

#include "helpers/devices.h"

namespace lockstep {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

template <class Action>
void expect_error(std::string_view code, const Action& action,
                  std::source_location here = std::source_location::current()) {
  try {
    action();
    ADD_FAILURE() << "no error at line " << here.line();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_THAT(error.location().file, EndsWith("use_test.cpp")) << error.what();
    EXPECT_EQ(error.location().line, here.line()) << error.what();
    EXPECT_THAT(error.what(), HasSubstr("\nFix: "));
  }
}

class BuilderRuns : public testing::DeviceTest {
 protected:
  static Kernel compiled(Builder& k) { return compile(device(), k.finish()); }

  template <class... Types>
  static void expect_same_bytes(Builder& k, const std::string& twin, const Types&... arguments) {
    const Results built = compiled(k).run(arguments...);
    const Results parsed = open_device("reference").load(parse_file(twin)).run(arguments...);
    ASSERT_EQ(built.name(0), parsed.name(0));
    EXPECT_TRUE(std::ranges::equal(built[0].bytes, parsed[0].bytes));
    EXPECT_TRUE(std::ranges::any_of(built[0].bytes, [](std::byte byte) { return byte != std::byte{}; }));
  }
};

LOCKSTEP_ON_EVERY_DEVICE(BuilderRuns);

Expr<u32> hash(const Expr<u32>& key, const Expr<u32>& nonce) {
  auto h = key + nonce * 0x9E3779B9;
  h = (h ^ (h >> 16)) * 0x85EBCA6B;
  h = (h ^ (h >> 13)) * 0xC2B2AE35;
  return h ^ (h >> 16);
}

TEST_P(BuilderRuns, TheHashExample) {
  Builder k("search");
  auto zeros = k.scalar<u32>("zeros");
  auto keys = k.in<u32>("keys");
  auto nonces = k.out<u32>("nonces", keys.len());
  k.if_(k.gid_x() >= keys.len(), [&] { k.return_(); });
  auto key = keys[k.gid_x()].load();
  auto nonce = k.var(0U);
  k.while_([&] { return hash(key, nonce.load()) > (0xFFFFFFFF >> zeros); }, [&] { nonce += 1; });
  nonces[k.gid_x()] = nonce;

  std::vector<u32> numbers(300);
  std::iota(numbers.begin(), numbers.end(), 0U);
  expect_same_bytes(k, "examples/hash.lk", 5U, numbers);
}

TEST_P(BuilderRuns, TheMandelbrotExample) {
  Builder k("mandelbrot");
  auto width = k.scalar<u32>("width"), height = k.scalar<u32>("height"), limit = k.scalar<u32>("limit");
  auto image = k.out<u32>("image", width * height);
  k.workgroup(16, 2);
  k.threads(width, height);
  k.if_(k.gid_x() < width && k.gid_y() < height, [&] {
    auto cx = cast<f32>(k.gid_x()) * (3 / cast<f32>(width)) - 2;
    auto cy = cast<f32>(k.gid_y()) * (2.5 / cast<f32>(height)) - 1.25;
    auto x = k.var(0.0F), y = k.var(0.0F);
    k.for_(0, limit, [&](const auto&) {
      k.if_(!(x * x + y * y <= 4), [&] { k.break_(); });
      auto next_x = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next_x;
      image[k.gid_y() * width + k.gid_x()] += 1;
    });
  });
  expect_same_bytes(k, "examples/mandelbrot.lk", 45U, 31U, 60U);
}

TEST_P(BuilderRuns, AHistogramInSharedMemory) {
  Builder k("histogram");
  auto data = k.in<u8>("data");
  auto counts = k.out<u32>("counts", 256);
  k.threads(data.len());
  auto local = k.shared<u32>("local", 256);
  k.if_(k.gid_x() < data.len(), [&] { atomic_add(local[data[k.gid_x()]], 1); });
  k.barrier();
  atomic_add(counts[k.lid_x()], local[k.lid_x()]);

  std::vector<u8> bytes(1000);
  std::iota(bytes.begin(), bytes.end(), u8{0});
  std::vector<u32> expected(256);
  for (const u8 byte : bytes) ++expected[byte];
  EXPECT_EQ(compiled(k).run(bytes).get<u32>("counts"), expected);
}

TEST_P(BuilderRuns, EffectsInTheOrderWritten) {
  Builder k("order");
  auto c = k.inout<u32>("c");
  auto out = k.out<u32>("out", 5);
  k.workgroup(1);
  k.threads(1);
  out[0] = atomic_add(c[0], 1) * 100 + atomic_load(c[0]);
  out[1] = c[0] * 100 + atomic_add(c[0], 1);
  out[atomic_add(c[1], 1)] = atomic_add(c[1], 1);
  auto ticket = atomic_add(c[0], 1);
  out[3] = ticket + ticket;
  k.if_(c[0] == 0 && atomic_add(c[0], 100) > 0, [&] { out[4] = 1; });
  k.if_(c[0] != 0 || atomic_add(c[0], 100) > 0, [&] { out[4] += 2; });

  auto results = compiled(k).run(std::vector<u32>{7, 2});
  EXPECT_THAT(results.get<u32>("out"), ElementsAre(708, 808, 3, 18, 2));
  EXPECT_THAT(results.get<u32>("c"), ElementsAre(10, 4));
}

TEST_P(BuilderRuns, ATrapNamesItsLineOfCpp) {
  Builder k("trap");
  auto a = k.inout<u32>("a");
  const auto stop = [&](std::source_location at) { k.if_(a[0] == 1, [&] { k.trap("no", at); }); };
  // clang-format off
  expect_error("T001", [&] { stop(std::source_location::current()); compiled(k).run(std::vector<u32>{1}); });
  // clang-format on
}

// Each error must name the line of its check, so those stay on one line.
// clang-format off
TEST(BuilderMisuse, HandlesEndWithTheirBlock) {
  Builder k("k");
  auto a = k.inout<u32>("a");
  Expr<u32> value, counter, scalar;
  std::vector<Var<u32>> variables;
  std::vector<Array<u32, Access::Local>> arrays;
  expect_error("B002", [&] { a[0] = value; });
  k.for_(0, 2, [&](const Expr<u32>& i) {
    counter = i;
    value = a[i].load();
    scalar = k.scalar<u32>("n");
    variables.push_back(k.var(0U));
    arrays.push_back(k.local<u32>("t", 2));
  });
  expect_error("V004", [&] { a[0] = value; });
  expect_error("V004", [&] { a[counter] = 1; });
  expect_error("V004", [&] { variables[0] = 1; });
  expect_error("V004", [&] { a[0] = arrays[0][0]; });
  expect_error("V004", [&] { k.if_(true, [&] { value = k.gid_x(); }).else_([&] { a[0] = value; }); });
  a[0] = scalar;
  EXPECT_EQ(k.finish().parameters().size(), 2) << "the builder outlives its errors";
}

TEST(BuilderMisuse, HandlesBelongToOneBuilder) {
  Builder k("k"), other("other");
  auto a = k.inout<u32>("a");
  expect_error("B001", [&] { a[other.gid_x()] = 1; });
  expect_error("B001", [&] { k.gid_x() + other.gid_x(); });
  expect_error("B001", [&] { other.out<u32>("out", a.len()); });
  expect_error("B001", [&] { other.if_(a[0] == 1, [] {}); });
  expect_error("B002", [&] { ballot(true); });
  expect_error("B004", [&] { k.if_(true, [&] { k.finish(); }); });
  expect_error("B005", [&] { a[0] = -1; });
  expect_error("B006", [&] { auto arms = k.if_(true, [] {}); k.barrier(); std::move(arms).else_([] {}); });
  k.finish();
  expect_error("B003", [&] { a[0] = 1; });
  expect_error("B003", [&] { k.finish(); });
}

TEST(BuilderMisuse, TheValidatorPointsIntoTheUsersFile) {
  expect_error("V010", [] { Builder k("k"); k.if_(k.lid_x() < 50, [&] { k.barrier(); }); k.finish(); });
  expect_error("V008", [] { Builder k("k"); k.break_(); k.finish(); });
  expect_error("V009", [] { Builder k("k"); k.in<u32>("a"); k.in<u32>("a"); k.finish(); });
  expect_error("V011", [] { Builder k("k"); k.out<u32>("a", k.gid_x()); k.finish(); });
  expect_error("V012", [] { Builder k("k"); k.workgroup(0); k.finish(); });
  expect_error("V013", [] { Builder k("k"); k.shared<u64>("s", 5000)[0] = 1; k.finish(); });
}
// clang-format on

TEST(Builder, LongChainsOfValuesAreNotTooDeep) {
  Builder k("chain");
  auto a = k.inout<u32>("a");
  auto x = a[0].load();
  for (u32 i = 0; i < 20'000; ++i) x = x * 3 + a[i];
  a[0] = x;
  EXPECT_GT(k.finish().row_count(), 60'000);
}

TEST(Builder, HandlesMayOutliveIt) {
  Expr<u32> id = Builder("gone").gid_x();
  Builder k("k");
  expect_error("B001", [&] { k.var(id); });
}

}  // namespace
}  // namespace lockstep
