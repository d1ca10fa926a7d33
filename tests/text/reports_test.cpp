// Index spaces, checked indices, `assert` and `print`.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/check.h>
#include <lockstep/commands.h>
#include <lockstep/optimizer.h>
#include <lockstep/printing.h>

#include "helpers/devices.h"
#include "runtime/forced_split.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<u32>;

Program checked_parse(const std::string& source) {
  const Program program = parse(source);
  expect_round_trip(program);
  return program;
}

/// "CODE, line N: message", or "none".
std::string failure_of(const std::function<void()>& launch) {
  try {
    launch();
  } catch (const Error& error) {
    return fmt::format("{}, line {}: {}", error.code(), error.location().line, error.message());
  }
  return "none";
}

std::string output_of(const std::function<void()>& launch) {
  std::string printed;
  const PrintTo keep([&](std::string_view text) { printed += text; });
  launch();
  return printed;
}

class Reports : public DeviceTest {
 protected:
  static Kernel load(const std::string& source) { return device().load(checked_parse(source)); }
};
LOCKSTEP_ON_EVERY_DEVICE(Reports);

TEST(IndexSpace, RefusesAGridThatLeavesPartOfItOut) {
  const Kernel fill =
      opened_device("reference").load(parse("kernel k(n: u32, r: out u32[n]) over(i < n) { r[i] = 1; }"));
  EXPECT_THAT(failure_of([&] { fill.run(257U, Grid{1}); }), HasSubstr("takes 2 workgroups in x, not 1"));
  EXPECT_EQ(fill.run(257U, Grid{3}).get<u32>("r"), Words(257, 1));
}

TEST_P(Reports, AnIndexSpaceHasNoSurplusInvocations) {
  const Kernel count = load(R"(
    kernel count(n: u32, total: out u32[2]) over(i < 3, j < max(n - 2, 0), k < n) {
      atomic_add(total[0], 1);
      atomic_max(total[1], 10000 * i + 100 * j + k);
    })");
  EXPECT_THAT(count.run(37).get<u32>("total"), ElementsAre(3 * 35 * 37, 23436));
  // In `u32` the bound would wrap, but the host computes it exactly.
  EXPECT_THAT(count.run(1).get<u32>("total"), ElementsAre(0, 0));
}

TEST_P(Reports, ABadIndexNamesTheFirstInvocation) {
  const Kernel gather =
      load(R"(kernel gather(table: in u32[], at: in i64[], out: out u32[len(at)]) over(i < len(at)) {
      out[i] = table[at[i]];
    })");
  const Words table = {4, 5, 6};
  std::vector<i64> at(20000, 2);
  EXPECT_EQ(gather.run(table, at).get<u32>("out"), Words(at.size(), 6));
  for (std::size_t i = 7002; i < at.size(); ++i) at[i] = static_cast<i64>(i);
  at[7001] = -(i64{1} << 40);
  EXPECT_EQ(failure_of([&] { gather.run(table, at); }),
            "T003, line 2: the index -1099511627776 is outside `table`, whose length is 3, where i = 7001");
  at.resize(7001);
  EXPECT_EQ(failure_of([&] { gather.run(table, at); }), "none");
}

TEST_P(Reports, TheFirstInvocationWinsOverTheFirstLine) {
  const Kernel kernel = load(R"(fn get(a: in u32[,], i: u32, j: u32) -> u32 = a[i, j];
    fn right(a: in u32[,], i: u32, j: u32) -> u32 = get(a, i, j + 1);
    kernel k(a: in u32[,], out: out u32[len(a, 0), len(a, 1)]) over(i < len(a, 0), j < len(a, 1)) {
      assert(i < 9);
      if i >= 8 { out[i, j] = right(a, i, j); }
    })");
  EXPECT_EQ(failure_of([&] { kernel.run(shaped(Words(std::size_t{20} * 70), {20, 70})); }),
            "T003, line 1: the index 70 is outside axis 1 of `a`, whose extent is 70, where i = 8, j = 69 "
            "(in the call of `get` on line 2, inlined at the call of `right` on line 5)");
}

TEST_P(Reports, TheSwitchChecksEveryKindOfAccess) {
  const Kernel kernel = load(R"(const T: u32[] = [1, 2];
    kernel k(which: u32, bytes: in u8[], out: out u32[4]) workgroup(4, 2) threads(4, 2) checked {
      shared s: u32[4];
      let (i, v) = (gid.x + gid.y, [1, 2, 3, 4]);
      if which == 1 { atomic_add(s[i], 1); }
      barrier();
      if which == 2 { out[0] = T[i]; }
      if which == 3 { out[0] = v[i]; }
      if which == 4 { out[0] = load<u32>(bytes, i); }
    })");
  const auto failure = [&](u32 which) { return failure_of([&] { kernel.run(which, std::vector<u8>(4)); }); };
  EXPECT_EQ(failure(0), "none");
  EXPECT_EQ(failure(1), "T003, line 5: the index 4 is outside `s`, whose length is 4, in invocation (3, 1)");
  EXPECT_EQ(failure(2), "T003, line 7: the index 2 is outside `T`, whose length is 2, in invocation (2, 0)");
  EXPECT_EQ(failure(3), "T003, line 8: the index 4 is outside `v`, whose length is 4, in invocation (3, 1)");
  EXPECT_EQ(failure(4),
            "T003, line 9: the index 4 is outside `bytes`, whose length is 4, in invocation (1, 0)");
}

TEST_P(Reports, AFailedAssertionSkipsTheRestOfAList) {
  const Kernel step = load(R"(kernel step(a: inout u32[]) {
      assert(a[gid.x] < 2, "{{a}} is {}, or {}", a[gid.x], [f64(a[gid.x]) / 8, -0.0]);
      a[gid.x] += 1;
    })");
  const Buffer<u32> a = device().upload(Words{0, 1, 0});
  const Buffer<u32> later = device().allocate<u32>(1);
  CommandList list(device());
  list.launch(step, a).fill(later, 1).launch(step, a).fill(later, 2);
  const std::string expected = "T004, line 2: an assertion failed: {a} is 2, or [0.25, -0], in invocation 1";
  EXPECT_EQ(failure_of([&] { list.submit(); }), expected);
  EXPECT_THAT(later.read(), ElementsAre(1));
  a.write(Words{0, 1, 0});
  EXPECT_EQ(failure_of([&] { list.start().wait(); }), expected);
}

TEST_P(Reports, LinesComeInTheOrderOfInvocations) {
  const Program program = checked_parse(R"(struct P { x: i32, on: bool }
    kernel k(rounds: u32) workgroup(64) threads(640) {
      for round in 0..rounds {
        if gid.x % 3 == 0 { print("{} in round {}", gid.x, round); }
        grid_barrier();
      }
      if gid.x == 639 { print(P(x: -1, on: true), 0.1); }
    })");
  std::string expected;
  for (u32 i = 0; i < 640; i += 3) expected += fmt::format("{0} in round 0\n{0} in round 1\n", i);
  expected += "P(x: -1, on: true) 0.1\n";
  EXPECT_EQ(output_of([&] { device().load(program).run(2); }), expected);
  EXPECT_EQ(output_of([&] { runtime::load_split(device(), program).run(2); }), expected);
}

TEST_P(Reports, AFullLogIsCutWithoutGaps) {
  const Kernel kernel = load("kernel k(n: u32) over(i < n) { print(i); }");
  const auto lines_up_to = [](std::size_t count) {
    std::string lines;
    for (u32 i = 0; i < count; ++i) lines += fmt::format("{}\n", i);
    return lines;
  };
  EXPECT_TRUE(output_of([&] { kernel.run(65536); }) == lines_up_to(65536));
  const std::string cut = output_of([&] { kernel.run(70000); });
  const auto shown = static_cast<std::size_t>(std::ranges::count(cut, '\n') - 1);
  EXPECT_TRUE(cut == lines_up_to(shown) +
                         fmt::format("[the log is full: it is cut here, in invocation {}]\n", shown));
}

TEST(Log, OutlastsPrintingAndTheOptimizer) {
  const Program program =
      parse(R"(kernel k(a: in u32[]) over(i < len(a) + 1) { print("at {}", i); let x = a[i]; })");
  for (const Kernel& kernel : {opened_device("reference").load(parse(print(optimize(program)))),
                               compile(opened_device("cpu"), program, Optimize::Always)}) {
    std::string failure;
    EXPECT_EQ(output_of([&] { failure = failure_of([&] { kernel.run(Words{5}); }); }), "at 0\nat 1\n");
    EXPECT_THAT(failure, HasSubstr("the index 1 is outside `a`, whose length is 1, where i = 1"));
  }
}

TEST(Log, SurvivesAProgramThatScribblesOnIt) {
  const Kernel kernel = opened_device("reference").load(checked_parse(R"(
    kernel k() threads(64) log(print("{u64} {u8} {nothing} {"), index("{f64}")) { log_buffer()[gid.x] = u64(gid.x % 3); })"));
  EXPECT_NO_THROW(output_of([&] { kernel.run(); }));
}

TEST(Log, LeavesTheDefaultLaunchItsRefusal) {
  const auto failure = [](const std::string& body) {
    const Program program = parse("kernel k(x: in u32[], total: out u32[1]) {" + body + "}");
    const PrintTo nowhere(nullptr);
    return failure_of([&] { opened_device("reference").load(program).run(Words(300)); }).substr(0, 4);
  };
  EXPECT_EQ(failure("print(gid.x); atomic_add(total[0], x[gid.x]);"), "V022");
  EXPECT_EQ(failure("assert(x[gid.x] == 0);"), "V022");
  EXPECT_EQ(failure("print(gid.x); total[gid.x] = 1;"), "none");
}

TEST(Log, NumbersFewerThanTwoToThe32Invocations) {
  const Kernel kernel =
      opened_device("reference").load(parse("kernel k(n: u32) over(i < n, j < n) { assert(i > 0); }"));
  EXPECT_THAT(failure_of([&] { kernel.run(65536); }), HasSubstr("V021"));
}

TEST(Log, GivesTheCheckerAFindingAndNoRace) {
  const Program program = parse("kernel k(a: in u32[]) over(i < 600) { print(i); let x = a[i]; }");
  const Words a(300);
  CheckReport report;
  EXPECT_EQ(output_of([&] { report = check(program, std::array{Argument(a)}); }), "");
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].kind, Finding::Kind::Trap);
  EXPECT_THAT(report.findings[0].message, HasSubstr("where i = 300"));
}

TEST(Log, HasClearMistakesInTheSource) {
  expect_errors_in_body({
      {"print(@\"{} {}\", 1);", "V002", "one `{}`"},
      {"print(@\"{count}\");", "V002", "lone `{`"},
      {"assert(@count);", "V002", "compare it"},
      {"@assert();", "P005", "takes 1 argument"},
      {"@assert(true, vec<u32, 17>(0));", "P005", "limit is 16"},
      {"let x = @print(1);", "V002", "gives no value"},
  });
  expect_results({{"fn print(x: u32) -> u32 = x; fn flat(x: u32) -> u32 = x;",
                   "let (assert, over, threads) = (1, 2, 3); out[0] = print(assert) + flat(over) + threads;",
                   {6}}});
}

TEST(Log, AFunctionOfTheWholeWorkgroupNeedsThreads) {
  const auto source = [](std::string_view launch) {
    return fmt::format(
        "import \"std/workgroup\"; kernel k(out: out u32[1]) {} {{ out[0] = workgroup_sum(u32(gid.x < 40)); "
        "}}",
        launch);
  };
  EXPECT_THAT(error_of(source("over(i < 40)")).fix(), HasSubstr("`threads(...) checked`"));
  EXPECT_THAT(run_text(source("threads(40) checked")), ElementsAre(40));
}

TEST(Calls, AreListedInErrorsAndTraps) {
  std::string source =
      "fn f0(x: u32) { if x > 0 { trap(\"deep\"); } }\n" + numbered("fn f$(x: u32) { f#(x); }\n", 11);
  const Program program = parse(source + "kernel k() { f1(1); }");
  EXPECT_EQ(failure_of([&] { opened_device("reference").load(program).run(); }),
            "T001, line 1: the kernel trapped: deep (in the call of `f0` on line 2, inlined at the call of "
            "`f1` on line 13)");
  source.replace(source.find("x > 0"), 5, "x + 0");
  EXPECT_THAT(error_of(source + "kernel k() { f11(1); }").message(),
              HasSubstr("`f3` on line 5, inlined at 4 more calls, inlined at the call of `f8` on line 10"));
}

}  // namespace
}  // namespace lockstep::testing
