// A kernel without `threads(...)` does all of its work, or is refused with the clause that makes it do so.
#include <gmock/gmock.h>
#include <lockstep/builder.h>
#include <lockstep/check.h>

#include <numeric>

#include "helpers/devices.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Runs `kernel k(x: in u32[], n: u32, out: out u32[SIZE]) CLAUSES { BODY }` on `count` ones, with `n` as
/// `count`.
struct Launch {
  std::string size;
  std::string body;
  std::string clauses{};
  u32 count = 10'000;

  Program program(const std::string& threads = "") const {
    return parse("kernel k(x: in u32[], n: u32, out: out u32[" + size + "]) " + clauses + " " + threads +
                 " {" + body + "}");
  }

  std::vector<u32> run(const std::string& threads = "") const {
    const std::vector<u32> ones(count, 1);
    return opened_device("reference").load(program(threads)).run(ones, count).get<u32>("out");
  }

  u64 total(const std::string& threads = "") const {
    const std::vector<u32> out = run(threads);
    return std::accumulate(out.begin(), out.end(), u64{0});
  }

  /// Empty if it runs.
  std::string fix() const {
    try {
      run();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), "V022") << error.what();
      return error.fix();
    }
    return "";
  }
};

void expect_clause(const Launch& launch, const std::string& clause, u64 total) {
  SCOPED_TRACE(launch.body);
  EXPECT_THAT(launch.fix(), HasSubstr("write `" + clause + "`"));
  EXPECT_EQ(launch.total(clause), total);
}

void expect_total(const Launch& launch, u64 total) {
  SCOPED_TRACE(launch.body);
  ASSERT_EQ(launch.fix(), "");
  EXPECT_EQ(launch.total(), total);
}

TEST(DefaultLaunch, ATestOfFloatsIsABoundToo) {
  const Launch all{"1", "if f32(gid.x) / f32(n) < 1 { atomic_add(out[0], 1); }"};
  EXPECT_THAT(all.fix(), HasSubstr("`threads(...)`"));
  EXPECT_EQ(all.total("threads(n)"), 10'000);
  expect_total({"1", "if f32(gid.x) < 99.5 { atomic_add(out[0], 1); }"}, 100);
}

TEST(DefaultLaunch, AReductionIsRefusedWithItsClause) {
  for (const char* body : {
           "if gid.x < len(x) { atomic_add(out[0], x[gid.x]); }",
           "atomic_add(out[0], x[gid.x]);",
           "if gid.x >= len(x) { return; } atomic_add(out[0], 1);",
           "if len(x) > gid.x && x[gid.x] == 1 { atomic_add(out[0], 1); }",
           "var i = gid.x; atomic_add(out[0], x[i]);",
           "atomic_add(out[0], x[wid.x * 256 + lid.x]);",
           "let i = i32(gid.x); if i < 0 { return; } atomic_add(out[0], x[u32(i)]);",
           "atomic_add(out[x[gid.x] - 1], 1);",
           "let sum = subgroup_add(x[gid.x]); if lane == 0 { atomic_add(out[0], sum); }",
           "shared s: u32[1]; atomic_add(s[0], x[gid.x]); barrier(); atomic_add(out[lid.x * 9], s[0]);",
           "if gid.x == len(x) - 1 { out[0] = x[gid.x] * len(x); }",
           "if atomic_add(out[0], x[gid.x]) == groups.x { out[1] = 0; }",
       }) {
    expect_clause({"2", body}, "threads(len(x))", 10'000);
  }
}

TEST(DefaultLaunch, TheClauseComesFromTheKernelsOwnBound) {
  expect_clause({"1", "if gid.x < n { atomic_add(out[0], 1); }"}, "threads(n)", 10'000);
  expect_clause({"1", "if gid.x < n / 2 { atomic_add(out[0], x[gid.x]); }"}, "threads(n / 2)", 5'000);
  expect_clause({"1", "if gid.x <= 1024 { atomic_add(out[0], 1); }"}, "threads((1024) + 1)", 1025);
  expect_clause({"1", "atomic_add(out[0], select(gid.x < 1000, 2, 1) * x[gid.x]);"}, "threads(len(x))",
                11'000);
  expect_clause({"40", "if lid.x == 0 { out[wid.x] = 1; }"}, "threads(len(out) * 256)", 40);
  expect_clause({"(n + 255) / 256", "atomic_add(out[wid.x], x[gid.x]);"}, "threads(len(x))", 10'000);
  expect_clause({"1", "for j in gid.x + 1..len(x) { atomic_add(out[0], x[j] * x[gid.x]); }", "", 300},
                "threads(len(x))", 300 * 299 / 2);
}

TEST(DefaultLaunch, AnUntestedIndexIsToldOfTheSurplusInvocations) {
  EXPECT_THAT((Launch{"1", "atomic_max(out[0], ~x[gid.x]);"}.fix()), HasSubstr("test `gid.x < len(x)`"));
}

TEST(DefaultLaunch, WorkInOtherStepsIsRefusedToo) {
  for (const char* body : {
           "for j in 0..4 { atomic_add(out[0], x[gid.x * 4 + j]); }",
           "var i = gid.x * 4; while i < min(gid.x * 4 + 4, len(x)) { atomic_add(out[0], x[i]); i += 1; }",
           "atomic_add(out[0], x[len(x) - 1 - gid.x]);",
           "if gid.x < x[0] * n { atomic_add(out[0], 1); }",
           "if gid.x * 2 < n { atomic_add(out[0], 1); }",
       }) {
    EXPECT_THAT((Launch{"1", body}.fix()), HasSubstr("`threads(...)`")) << body;
  }
  EXPECT_THAT((Launch{"n", "out[gid.x / 2] = 1;"}.fix()), HasSubstr("`threads("));
  EXPECT_THAT((Launch{"1", "if x[gid.x] == 0 { trap(\"a zero\"); }"}.fix()), HasSubstr("threads(len(x))"));
}

TEST(DefaultLaunch, AKernelThatUsesMoreAxesNeedsThem) {
  const std::string image = "if gid.x < 64 && gid.y < n / 64 { out[gid.y * 64 + gid.x] = 1; }";
  expect_clause({"n", image, "workgroup(16, 16)", 4096}, "threads(64, n / 64)", 4096);
  expect_clause({"n", image, "", 4096}, "threads(64, n / 64)", 4096);
  expect_clause(
      {"512", "if gid.x < 8 && gid.y < 8 && gid.z < 8 { out[(gid.z * 8 + gid.y) * 8 + gid.x] = 1; }",
       "workgroup(8, 8, 2)"},
      "threads(8, 8, 8)", 512);
  for (const char* body : {"out[gid.y * 64 + gid.x] = 1;", "out[(wid.y * 16 + lid.y) * 64 + gid.x] = 1;"})
    EXPECT_THAT((Launch{"4096", body, "workgroup(16, 16)"}.fix()), HasSubstr("`threads(X, Y)`")) << body;
}

TEST(DefaultLaunch, WorkThatFitsIsDone) {
  const std::string sum = "if gid.x < len(x) { atomic_add(out[0], x[gid.x]); }";
  expect_total({"1", sum, "", 256}, 256);
  EXPECT_NE((Launch{"1", sum, "", 257}.fix()), "");
  expect_total({"n", sum}, 10'000);
  expect_total({"n", "out[gid.x] = x[gid.x] + gid.z;"}, 10'000);
  expect_total({"1", "if gid.x < x[0] * n { atomic_add(out[0], x[gid.x]); }", "", 200}, 200);
  expect_total({"256", "if gid.x < 16 && gid.y < 16 { out[gid.y * 16 + gid.x] = 1; }", "workgroup(16, 16)"},
               256);
  expect_total({"1", "atomic_add(out[0], x[gid.x] + x[gid.x + 256]);", "", 512}, 512);
}

TEST(DefaultLaunch, AnInputMayBeLongerOnPurpose) {
  expect_total({"300", "out[gid.x] = x[gid.x];"}, 300);
  expect_total({"n / 4", "for j in 0..4 { out[gid.x] += x[gid.x * 4 + j]; }"}, 10'000);
  expect_total({"300", "out[gid.x] = x[x[gid.x] * 9000];"}, 300);
  expect_total({"301", "if gid.x < 300 { out[gid.x] = x[gid.x]; } out[300] = n;"}, 10'300);
  expect_total({"300", "out[2 * gid.x] = x[gid.x]; out[2 * gid.x + 1] = x[gid.x];"}, 300);
  expect_total({"1", "if gid.x < 100 { atomic_add(out[0], x[gid.x]); }"}, 100);
  expect_total({"1", "if gid.x != 0 { return; } for i in 0..len(x) { out[0] += x[gid.x + i]; }"}, 10'000);
  expect_total({"256", "if gid.x < 256 { atomic_add(out[0], x[gid.x + 1] * x[gid.x]); }", "", 257}, 256);
}

TEST(DefaultLaunch, AKernelMayShareItsWorkOut) {
  for (const char* body : {
           "var i = gid.x; while i < len(x) { atomic_add(out[0], x[i]); i += groups.x * 256; }",
           "if gid.x >= n { return; } var i = gid.x; while i < n { atomic_add(out[0], x[i]); i += 256; }",
           "for j in 0..(n + 255) / 256 { let i = j * 256 + gid.x; if i < n { atomic_add(out[0], x[i]); } }",
           "let share = (n + 255) / 256; for j in 0..share { atomic_add(out[0], x[gid.x * share + j]); }",
           "var i = lid.x; while i < n { atomic_add(out[0], x[i]); i += 256; }",
       }) {
    expect_total({"1", body}, 10'000);
  }
}

TEST(DefaultLaunch, AGridOrAClauseIsTakenAsItIs) {
  const Launch launch{"1", "atomic_add(out[0], x[gid.x]);"};
  const std::vector<u32> ones(launch.count, 1);
  const Kernel kernel = opened_device("reference").load(launch.program());
  EXPECT_THAT(kernel.run(ones, 0U, Grid{2}).get<u32>("out"), ElementsAre(512));
  EXPECT_THAT(launch.run("threads(1)"), ElementsAre(256));
}

TEST(DefaultLaunch, ALongScratchBufferAsksForNothing) {
  const Program program = parse(R"(kernel k(work: scratch u32[4096], out: out u32[10]) {
    work[gid.x] = 3;
    grid_barrier();
    out[gid.x] = work[gid.x + 1];
  })");
  EXPECT_THAT(opened_device("reference").load(program).run().get<u32>("out"), Each(3));
}

TEST(DefaultLaunch, TheBuilderAndTheCheckerHaveTheSameRule) {
  Builder k("sum");
  const auto x = k.in<u32>("x");
  const auto total = k.out<u32>("total", 1);
  atomic_add(total[0], x[k.gid_x()]);
  const Program program = k.finish();
  const std::vector<u32> ones(10'000, 1);
  const std::vector<Argument> arguments = {ones};
  const auto names_the_clause = ::testing::ThrowsMessage<Error>(HasSubstr("threads(len(x))"));
  EXPECT_THAT([&] { opened_device("cpu").load(program).run(ones); }, names_the_clause);
  EXPECT_THAT([&] { check(program, arguments); }, names_the_clause);
}

}  // namespace
}  // namespace lockstep::testing
