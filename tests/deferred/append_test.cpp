#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/builder.h>
#include <lockstep/check.h>
#include <lockstep/commands.h>

#include <numeric>

#include "deferred/devices.h"
#include "helpers/error_code.h"
#include "ir/fingerprint.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Append : public DeferredTest {};
LOCKSTEP_ON_EVERY_WAY(Append);

TEST_P(Append, KeepsTheOrderOfNestedLoopsInAnyWorkgroup) {
  std::vector<u32> expected;
  for (u32 n = 0; n < 3 * 11 * 70; ++n) {
    if (n % 7 == 0) expected.push_back(n);
    for (u32 k = 0; k < n * n % 5; ++k) expected.push_back(k % 2 == 0 ? n + k : ~n);
  }
  for (const std::string_view workgroup : {"32, 4, 2", "100", "1", "16, 16", "6, 5, 3", "7, 3"}) {
    const Kernel kernel = device().load(parse(fmt::format(R"(
        kernel items(list: out u32[]) workgroup({}) over(a < 3, b < 11, c < 70) {{
          let n = (a * 11 + b) * 70 + c;
          if n % 7 == 0 {{ append(list, n); }}
          for k in 0..n * n % 5 {{
            if k % 2 == 0 {{ append(list, n + k); }} else {{ append(list, ~n); }}
          }}
        }})",
                                                          workgroup)));
    EXPECT_EQ(kernel.run().get<u32>("list"), expected) << workgroup;
  }
}

// The first launch has too little room, and runs again.
TEST_P(Append, LosesNothingAndHasItsOtherEffectsOnce) {
  const Kernel kernel = device().load(parse(R"(
      kernel runs(left: inout u32[], list: out u32[]) over(i < len(left)) {
        while left[i] > 0 {
          left[i] -= 1;
          append(list, i + left[i]);
        }
      })"));
  for (const u32 invocations : {300'000, 40, 0}) {
    std::vector<u32> lengths(invocations, 1);
    if (invocations > 0)
      lengths[33] = is_software(device()) ? 2000 : 20'000;  // Lavapipe cuts long loops short.
    std::vector<u32> expected;
    for (u32 i = 0; i < invocations; ++i) {
      for (u32 left = lengths[i]; left-- > 0;) expected.push_back(i + left);
    }
    const Results results = kernel.run(lengths);
    EXPECT_TRUE(results.get<u32>("list") == expected) << invocations;
    EXPECT_TRUE(results.get<u32>("left") == std::vector<u32>(invocations));
  }
}

TEST_P(Append, TakesAnyElement) {
  const Program program = parse(R"(
      struct Hit { is_near: bool, at: u32, distance: f64 }
      kernel hits(bytes: out i8[], halves: out f16[], wide: out f64[], rows: out vec<u64, 40>[], records: out Hit[],
                  none: out u32[]) over(i < 40) {
        if i < 38 { return; }
        append(bytes, -i32(i));
        append(halves, f32(i));
        append(wide, f64(i) / 3);
        append(rows, vec<u64, 40>(u64(i) << 33 | 1));
        append(records, Hit(is_near: i == 39, at: i, distance: 2));
        append(bytes, 1);
        if i > 50 { append(none, 1); }
      })");
  expect_round_trip(program);
  const Results results = device().load(program).run();
  EXPECT_THAT(results.get<i8>("bytes"), ElementsAre(-38, 1, -39, 1));
  EXPECT_EQ(std::bit_cast<u16>(results.get<f16>("halves").at(1)), 0x50E0);
  EXPECT_THAT(results.get<f64>("wide"), ElementsAre(38.0 / 3, 13));
  std::vector<u64> rows(40, u64{38} << 33 | 1);
  rows.resize(80, u64{39} << 33 | 1);
  EXPECT_EQ(results.get<u64>("rows"), rows);
  EXPECT_EQ(results.shape("rows").extents[0], 2);
  std::vector<u8> records(32);
  records[4] = 38, records[15] = 0x40, records[16] = 1, records[20] = 39, records[31] = 0x40;
  EXPECT_EQ(results.get<u8>("records"), records);
  EXPECT_THAT(results.get<u32>("none"), IsEmpty());
  EXPECT_EQ(results.name(0), "bytes");
}

TEST_P(Append, GrowsAnInoutListWhichItMayRead) {
  const Kernel kernel = device().load(parse(R"(
      kernel more(count: u32, list: inout u32[]) over(i < count) { append(list, list[len(list) - 1] + i + 1); })"));
  EXPECT_THAT(kernel.run(2, std::vector<u32>{4, 5}).get<u32>("list"), ElementsAre(4, 5, 6, 7));

  Buffer<u32> list = device().upload(std::vector<u32>{0});
  u32 moves = 0;
  for (u32 launch = 0; launch < 100; ++launch) {
    const Buffer<u32> longer = kernel.run(3, list).list<u32>("list");
    moves += longer.address() != list.address() ? 1 : 0;
    list = longer;
  }
  EXPECT_LE(moves, 8);
  // The room behind a shorter buffer is taken.
  EXPECT_THAT(kernel.run(1, Buffer<u32>(list.slice(1, 2))).list<u32>("list").read(), ElementsAre(1, 2, 3));
  kernel.run(1, list.slice(0, 5)).list<u32>("list").write(std::vector<u32>(6));
  std::vector<u32> expected(301);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(list.read(), expected);
}

TEST_P(Append, KeepsItsOrderAcrossAGridBarrier) {
  const Kernel kernel = device().load(parse(R"(
      kernel phases(list: out u32[]) workgroup(2) threads(4) {
        append(list, gid.x);
        grid_barrier();
        append(list, 10 + gid.x);
      })"));
  EXPECT_THAT(kernel.run().get<u32>("list"), ElementsAre(0, 10, 1, 11, 2, 12, 3, 13));
}

TEST(AppendErrors, NameTheCause) {
  expect_errors(
      {{"kernel k(list: out u32[4]) threads(1) { @append(list, 1); }", "V034", "starts empty"},
       {"kernel k(list: inout u32[,]) threads(1) { @append(list, 1); }", "V034", "several axes"},
       {"kernel k(list: inout u32[]) threads(1) { list[0] = 1; @append(list, 1); }", "V034", "an assignment"},
       {"kernel @k(list: out u32[]) { append(list, 1); }", "V022", "no default launch"},
       {"kernel k(list: out @u32[]) threads(1) { list[0] = 1; }", "P002", "has no size"}});
  const Device& device = opened_device("reference");
  const Kernel kernel = device.load(parse("kernel k(list: inout u32[]) threads(1) { append(list, 1); }"));
  std::vector<u32> storage(1);
  EXPECT_EQ(code_of([&] { kernel.run(into(storage)); }), "R003");
  EXPECT_EQ(code_of([&] { CommandList(device).launch(kernel, device.allocate<u32>(1)); }), "R003");
  EXPECT_EQ(code_of([&] { kernel.run(storage).list("list"); }), "R010");
}

TEST(DeferredWrites, TheBuilderWritesTheSameProgram) {
  Builder k("k");
  const auto x = k.in<f32>("x");
  const auto sum = k.inout<f32>("sum");
  const auto low = k.inout<f32>("low");
  const auto high = k.inout<f32>("high");
  const auto list = k.list<u8>("list");
  k.threads(x.len());
  accumulate(sum[0], x[k.gid_x()]);
  accumulate_min(low[0], 1);
  accumulate_max(high[1], 2);
  append(list, k.gid_x());
  EXPECT_TRUE(same_program(k.finish(), parse(R"(
      kernel k(x: in f32[], sum: inout f32[], low: inout f32[], high: inout f32[], list: out u8[]) threads(len(x)) {
        accumulate(sum[0], x[gid.x]);
        accumulate_min(low[0], 1);
        accumulate_max(high[1], 2);
        append(list, gid.x);
      })")));
}

TEST(DeferredWrites, TheCheckerFindsOnlyWhatAnOrderChanges) {
  const auto messages = [](std::string_view body) {
    const Program program = parse(fmt::format(
        "kernel k(turn: scratch u32[1], total: out f32[1], list: out u32[]) threads(256) {{ {} }}", body));
    std::string text;
    for (const Finding& finding : check(program, {}).findings) text += finding.message + "\n";
    return text;
  };
  EXPECT_EQ(messages("atomic_add(turn[0], 1); accumulate(total[0], f32(gid.x) / 3); append(list, gid.x);"),
            "");
  EXPECT_THAT(messages("append(list, atomic_add(turn[0], 1));"), HasSubstr("element 0 of `list` is 0"));
  EXPECT_THAT(messages("if atomic_add(turn[0], 1) == gid.x { append(list, 1); }"),
              HasSubstr("256 elements are appended"));
  EXPECT_THAT(messages("append(list, 1); accumulate(total[0], f32(gid.x * atomic_add(turn[0], 1)));"),
              HasSubstr("of `total`"));
  EXPECT_THAT(messages("append(list, 1); accumulate(total[gid.x], 1);"), HasSubstr("whose length is 1"));
}

}  // namespace
}  // namespace lockstep::testing
