#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/check.h>
#include <lockstep/text.h>

#include <algorithm>

namespace lockstep {
namespace {

using Kind = Finding::Kind;

/// The body starts on line 1. Unless `launch` says otherwise there are two workgroups of two subgroups.
CheckReport report_on(const std::string& body, const std::string& launch = "workgroup(64) threads(128)") {
  const Program program = parse(
      "kernel k(a: out u32[256], b: out u32[256], bytes: out u8[256], real: out f32[1], t: scratch "
      "u32[256]) " +
          launch + " { shared s: u32[64]; " + body + " }",
      {.file_name = "k.lk"});
  return check(program, {}, {.step_budget = 1'000'000});
}

/// As in "s 1-2, a 3-3".
std::string races_in(const std::string& body) {
  std::vector<std::string> races;
  for (const Finding& race : report_on(body).findings) {
    if (race.kind != Kind::Race) continue;
    const auto [first, last] = std::minmax(race.site.location.line, race.other->location.line);
    races.push_back(fmt::format("{} {}-{}", race.array, first, last));
  }
  std::ranges::sort(races);
  std::string text;
  for (const std::string& race : races) text += (text.empty() ? "" : ", ") + race;
  return text;
}

std::string kinds_in(const CheckReport& report) {
  std::string text;
  for (const Finding& finding : report.findings)
    text += fmt::format("{}{}", text.empty() ? "" : " ", name_of(finding.kind));
  return text;
}

TEST(Races, AreThoseOfTheDefinition) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a[gid.x] += 1;\n a[gid.x] *= 2;", ""},
      {"a[0] += 1;", "a 1-1"},
      {"t[0] = gid.x;", "t 1-1"},
      {"a[0] = wid.x;", "a 1-1"},
      {"a[gid.x / 2] = gid.x;", "a 1-1"},
      {"a[gid.x] = 1;\n b[gid.x] = a[gid.x ^ 1];\n b[gid.x] = a[gid.x ^ 64];", "a 1-2, a 1-3"},
      {"var own: u32[1]; own[0] += gid.x;", ""},
      {"a[256] += gid.x;", ""},
      {"bytes[gid.x] = gid.x;", ""},
      {"bytes[2 * gid.x] = 1;\n a[gid.x] = load<u32>(bytes, 2 * gid.x);", "bytes 1-2"},

      // Stores of equal bytes.
      {"a[0] = 7;\n a[0] = 7;\n atomic_store(a[0], 7);", ""},
      {"bytes[0] = gid.x << 8;", ""},
      {"real[0] = bitcast<f32>(0x7FC00000 + gid.x);", ""},
      {"real[0] = select(lane == 0, 0.0, -0.0);", "real 1-1"},
      {"a[0] = 7;\n b[gid.x] = a[0];", "a 1-2"},
      {"a[0] = 7;\n a[0] = 8;", "a 1-2"},
      {"if gid.x == 0 { for i in 0..9 { a[0] = i; } }\n if gid.x == 64 { a[0] = 8; }", "a 1-2"},

      // Atomics, which order nothing else.
      {"atomic_add(a[0], 1);\n atomic_max(a[0], 5);\n t[gid.x] = atomic_load(a[0]);", ""},
      {"atomic_add(a[0], 1);\n t[gid.x] = a[0];", "a 1-2"},
      {"if gid.x == 0 { a[0] = 0; }\n atomic_or(a[0], 0);", "a 1-2"},
      {"t[gid.x] = atomic_load(a[0]) + a[0];", ""},
      {"if gid.x == 0 { a[0] = 5; atomic_store(t[0], 1); }\n if atomic_load(t[0]) == 1 { b[0] = a[0]; }",
       "a 1-2"},

      // Each barrier orders its scope, and no more.
      {"s[lid.x] = 1;\n a[gid.x] = s[63 - lid.x];", "s 1-2"},
      {"s[lid.x] = gid.x; barrier();\n a[gid.x] = s[63 - lid.x];", ""},
      {"for i in 0..2 { s[lid.x] = i; barrier();\n a[gid.x] = s[63 - lid.x]; }", "s 1-2"},
      {"t[gid.x] = 1; barrier();\n a[gid.x] = t[gid.x ^ 32];", ""},
      {"t[gid.x] = 1; barrier();\n a[gid.x] = t[gid.x ^ 64];", "t 1-2"},
      {"t[gid.x] = 1; s[lid.x] = 1; grid_barrier();\n a[gid.x] = t[gid.x ^ 64] + s[63 - lid.x];", ""},
      {"s[lid.x] = 1; if lid.x >= 50 { return; } barrier();\n a[gid.x] = s[63 - lid.x];", ""},
      {"t[gid.x] = 1; if wid.x == 1 { return; } grid_barrier();\n a[gid.x] = t[gid.x ^ 64];", ""},
      {"s[lid.x] = 1; subgroup_barrier();\n a[gid.x] = s[lid.x ^ 1];", ""},
      {"s[lid.x] = 1; subgroup_barrier();\n a[gid.x] = s[lid.x ^ 32];", "s 1-2"},
      {"s[lid.x] = 1; let all = ballot(true);\n a[gid.x] = s[lid.x ^ 1];", "s 1-2"},
      {"s[lid.x] = 1; if lane < 16 { subgroup_barrier();\n a[gid.x] = s[lid.x ^ 1];\n b[gid.x] = s[lid.x ^ "
       "16]; }",
       "s 1-3"},
      {"if lane == 0 { s[lid.x] = 1; } if lane < 2 { subgroup_barrier(); }\n"
       "if lane == 1 || lane == 2 { subgroup_barrier(); }\n if lane == 2 { a[gid.x] = s[lid.x - 2]; }",
       ""},
  };
  for (const auto& [body, races] : cases) EXPECT_EQ(races_in(body), races) << body;
}

TEST(Races, NameBothLinesBothInvocationsAndTheElement) {
  const CheckReport report =
      report_on("\nif gid.x == 1 && gid.y == 0 { t[9] = 1; }\nif gid.x == 6 && gid.y == 3 { let v = t[9]; }",
                "workgroup(4, 2) threads(8, 4)");
  ASSERT_EQ(kinds_in(report), "race");
  EXPECT_FALSE(report.passed());
  const Finding& race = report.findings[0];
  EXPECT_EQ(race.index, 9U);
  EXPECT_EQ(race.other->invocation, (std::array<u32, 3>{1, 0, 0}));
  EXPECT_EQ(race.site.invocation, (std::array<u32, 3>{6, 3, 0}));
  EXPECT_THAT(
      describe(race),
      ::testing::MatchesRegex(
          "k.lk:3:[0-9]+: error race: invocation \\(6, 3\\) reads element 9 of `t`, and "
          "invocation \\(1, 0\\) writes it.*let v = t.*k.lk:2:.*t\\[9\\] = 1.*Fix: .*grid_barrier.*"));
}

// With 5,000 lines the finder has begun to merge them.
TEST(Races, AreFoundOnAnElementThatManyLinesTouch) {
  for (const u32 lines : {100, 5000}) {
    std::string body = "if gid.x == 0 {";
    for (u32 i = 0; i < lines; ++i) body += "\n t[0] += 1;";
    EXPECT_EQ(races_in(body + "}"), "");
    const CheckReport report = report_on(body + "}\n if gid.x == 1 { let v = t[0]; }");
    ASSERT_FALSE(report.passed());
    EXPECT_EQ(report.findings[0].other.value().location.line, lines + 1);
    EXPECT_TRUE(lines == 100 ? report.findings.size() == lines : report.findings.size() < 100)
        << report.findings.size();
  }
}

TEST(Order, IsFoundWhereResultsDependOnIt) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"atomic_add(a[0], gid.x);", ""},
      {"t[1 + gid.x] = atomic_add(t[0], 1);", ""},
      {"a[atomic_add(t[0], 1)] = 1;", ""},
      {"a[atomic_add(t[0], 1)] = gid.x;", "order"},
      {"a[gid.x] = subgroup_add(atomic_add(t[0], 1));", "order"},
      {"atomic_exchange(a[0], wid.x);", "order"},
      {"if gid.x < 2 { atomic_store(a[0], gid.x); }", "order"},
      {"if gid.x == 0 { atomic_store(a[0], 1); } if gid.x == 2 { atomic_store(a[0], 2); }", "order"},
      {"if gid.x < 2 { atomic_store(a[0], atomic_load(a[0]) + 1); }", "order"},
      {"if lid.x == 0 { atomic_store(a[0], atomic_load(a[0]) + 1); }", "order"},
      {"if atomic_add(t[0], 1) == 0 && gid.x == 127 { a[0] = 1; }", "order"},
      {"if atomic_add(t[0], 1) == 0 && gid.x != 0 { trap(\"not first\"); }", "order"},
      {"if gid.x == 0 { atomic_store(t[0], 1); } while atomic_load(t[0]) == 0 {}", "order"},
      {"a[0] = gid.x;", "race order"},
  };
  for (const auto& [body, kinds] : cases) EXPECT_EQ(kinds_in(report_on(body)), kinds) << body;
}

TEST(Order, PointsAtTheWriteOfTheElement) {
  const Finding order =
      report_on("b[0] = 1;\n if gid.x < 2 { atomic_exchange(b[5], gid.x); }").findings.at(0);
  EXPECT_EQ(order.message, "element 5 of `b` is 1, but 0 if invocations run in reverse");
  EXPECT_EQ(order.site.location.line, 2U);
}

TEST(Order, CoversTheSizeOfAResidentGrid) {
  const Program program = parse("kernel k(o: out u32[1]) threads(resident) { o[0] = groups.x; }");
  EXPECT_EQ(kinds_in(check(program, {})), "order");
  EXPECT_EQ(kinds_in(check(program, std::array<Argument, 1>{Grid{3}})), "");
}

TEST(Order, EachRunStartsFromTheSameInout) {
  const Program program = parse("kernel k(x: inout u32[]) { atomic_add(x[0], 1); }");
  const std::vector<u32> x = {5};
  EXPECT_EQ(kinds_in(check(program, std::array<Argument, 1>{x})), "");
}

TEST(Bounds, AreWarnings) {
  const CheckReport report =
      report_on("a[gid.x + 130] = 1;\n b[gid.x] = s[gid.x];\n t[gid.x] = load<u32>(bytes, 253);");
  EXPECT_TRUE(report.passed());
  ASSERT_EQ(kinds_in(report), "bounds bounds bounds");
  EXPECT_EQ(report.findings[0].message, "invocation 126 writes element 256 of `a`, whose length is 256");
  EXPECT_EQ(report.findings[0].count, 2U);
  EXPECT_EQ(report.findings[1].array, "s");
  EXPECT_EQ(report.findings[2].site.location.line, 3U);
}

TEST(Traps, KeepWhatWasFoundBefore) {
  EXPECT_EQ(kinds_in(report_on("t[0] += 1; if t[0] == 2 { trap(\"twice\"); }")), "race trap");
}

}  // namespace
}  // namespace lockstep
