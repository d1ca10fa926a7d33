// The builder's arrays with axes, its index spaces, `assert_` and `print`.
#include <gmock/gmock.h>
#include <lockstep/builder.h>
#include <lockstep/printing.h>
#include <lockstep/text.h>

#include "helpers/devices.h"
#include "ir/fingerprint.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Words = std::vector<u32>;

class BuiltArrays : public DeviceTest {
 protected:
  static Kernel load(Builder& k) {
    const Program program = k.finish();
    EXPECT_TRUE(same_program(parse(print(program)), program)) << print(program);
    return device().load(program);
  }
};
LOCKSTEP_ON_EVERY_DEVICE(BuiltArrays);

TEST_P(BuiltArrays, TestEachIndexAndKeepTheirShape) {
  Builder k("shift");
  auto a = k.in<u32, 2>("a", Strides::Any);
  auto out = k.out<u32, 2>("out", {a.len(0), a.len(1)});
  auto extra = k.scalar<u32>("extra");
  auto tile = k.shared<u32, 2>("tile", {2, 3});
  k.workgroup(3, 2);
  k.threads(3, 2);
  tile(k.lid_y(), k.lid_x()) = a(k.gid_y(), k.gid_x());
  k.barrier();
  out(k.gid_y(), k.gid_x()) = tile(k.lid_y(), k.lid_x() + 1) + extra;
  const Results results = load(k).run(shaped(Words{1, 2, 3, 4, 5, 6}, {2, 3}, {1, 2}), 10);
  EXPECT_THAT(results.get<u32>("out"), ElementsAre(13, 15, 10, 14, 16, 10));
  EXPECT_EQ(results.shape("out"), (ArrayShape{.axes = 2, .extents = {2, 3}}));
}

TEST_P(BuiltArrays, AreCheckedInAnIndexSpace) {
  Builder k("gather");
  auto at = k.in<i32, 2>("at");
  auto table = k.in<u32>("table");
  auto [i, j] = k.over(at.len(0), at.len(1) - 1);
  k.workgroup(2, 2);
  k.print("{} {}", {i, table[at(i, j)]});
  k.assert_(table[at(i, j)] != 6, "at {}", {at(i, j)});
  const Kernel kernel = load(k);
  std::string printed;
  const PrintTo keep([&](std::string_view text) { printed += text; });
  const auto run = [&](const std::vector<i32>& indices) {
    kernel.run(shaped(indices, {2, 4}), Words{4, 5, 6});
  };
  run({0, 1, 0, 9, 1, 1, 0, 9});
  EXPECT_EQ(printed, "0 4\n0 5\n0 4\n1 5\n1 5\n1 4\n");
  EXPECT_THAT([&] { run({0, 1, -7, 9, 8, 1, 0, 9}); },
              ThrowsMessage<Error>(
                  HasSubstr("T003: the index -7 is outside `table`, whose length is 3, at index (0, 2)")));
  EXPECT_THAT([&] { run({0, 1, 0, 9, 1, 2, 2, 9}); },
              ThrowsMessage<Error>(HasSubstr("T004: an assertion failed: at 2, at index (1, 1)")));
}

TEST(BuiltShapes, NeedOneStatedLaunch) {
  Builder k("k");
  auto a = k.inout<u32, 2>("a");
  EXPECT_THAT([&] { a.len(2); }, ThrowsMessage<Error>(HasSubstr("no axis 2")));
  EXPECT_THAT([&] { k.finish(); }, ThrowsMessage<Error>(HasSubstr("V022")));
  k.over(a.len(0));
  EXPECT_THAT([&] { k.threads(1); }, ThrowsMessage<Error>(HasSubstr("V011")));
  k.workgroup(2, 2);
  EXPECT_THAT([&] { k.finish(); }, ThrowsMessage<Error>(HasSubstr("V012")));
}

}  // namespace
}  // namespace lockstep::testing
