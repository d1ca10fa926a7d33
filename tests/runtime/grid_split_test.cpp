#include "lower/grid_split.h"

#include <fmt/core.h>
#include <lockstep/check.h>

#include "conform/launch.h"
#include "conform/programs/generate.h"
#include "conform/random.h"
#include "lower/deferred_writes.h"
#include "runtime/fixtures.h"

namespace lockstep::testing {
namespace {

constexpr u32 invocations = 192;

/// The body of a kernel with `a`, which starts as [1, 7, 7], and `r`, an element for each invocation.
struct Case {
  std::string_view name;
  std::string_view body;
  u32 (*expected)(u32 gid);
};

// clang-format off
const std::vector<Case> cases = {
    {"a value is saved, not recomputed",
     "let v = a[0]; grid_barrier(); if gid.x == 100 { a[0] = 9; } grid_barrier(); r[gid.x] = v * 10 + a[0];",
     [](u32) { return 19U; }},
    {"a variable keeps its last value", "var x = 0; x = 5; grid_barrier(); r[gid.x] = x;", [](u32) { return 5U; }},
    {"an atomic runs once",
     "let t = atomic_add(a[0], 1); grid_barrier(); r[t - 1] = a[0];", [](u32) { return invocations + 1; }},
    {"who has returned stays so",
     "if gid.x % 3 == 0 { return; } grid_barrier(); r[gid.x] += 1; if wid.x == 1 { return; } grid_barrier(); r[gid.x] += 1;",
     [](u32 i) { return i % 3 == 0 ? 0U : (i / 64 == 1 ? 1U : 2U); }},
    {"all return first", "if a[0] == 1 { return; } grid_barrier(); r[gid.x] = 1;", [](u32) { return 0U; }},
    {"a shared array is kept",
     "shared s: u32[100]; s[lid.x + 36] = gid.x; grid_barrier(); grid_barrier(); r[gid.x] = s[99 - lid.x] + s[0];",
     [](u32 i) { return i ^ 63; }},
    {"also what returned invocations wrote to it",
     "shared s: u64[64]; s[lid.x] = u64(gid.x) << 32; if lid.x % 8 != 5 { return; } grid_barrier();"
     "s[lid.x] += u64(1) << 32; grid_barrier(); r[gid.x] = u32((s[lid.x] + s[lid.x - 1]) >> 32);",
     [](u32 i) { return i % 8 == 5 ? 2 * i : 0; }},
    {"an inout buffer keeps what is not written",
     "if gid.x == 0 { a[1] = 3; } grid_barrier(); r[gid.x] = a[1] * 10 + a[2];", [](u32) { return 37U; }},
    {"results are zeroed once", "r[gid.x] += 2; grid_barrier(); r[gid.x] += 3;", [](u32) { return 5U; }},
    {"every type",
     "let b = gid.x % 2 == 0; let i = -i32(gid.x); let l = i64(i) << 33; let f = f32(gid.x) + 0.5; let d = f64(a[1]) / 8.0;"
     "let u = a[0] == 1; grid_barrier();"
     "r[gid.x] = u32(b) + u32(-i) + u32(-(l >> 33)) + u32(f * 2.0) + u32(d * 8.0) + u32(u);",
     [](u32 i) { return (i % 2 == 0 ? 1 : 0) + 4 * i + 9; }},
    {"local arrays, of narrow elements too",
     "var t: i8[3]; var h: f16[2]; t[gid.x % 3] = -2; h[1] = 1.5; grid_barrier();"
     "r[gid.x] = u32(-t[1]) + u32(h[1] * 2.0 + h[0]);",
     [](u32 i) { return i % 3 == 1 ? 5U : 3U; }},
    {"a local array starts afresh in each pass",
     "for i in 0..3 { var t: u32[2]; t[0] += i + 1; grid_barrier(); r[gid.x] += t[0]; }", [](u32) { return 6U; }},
    {"a loop passes values round the grid",
     "var x = gid.x; for i in 0..a[1] { r[gid.x] = x; grid_barrier(); x = r[(gid.x + 65) % 192]; grid_barrier(); } r[gid.x] = x;",
     [](u32 i) { return (i + 7 * 65) % invocations; }},
    {"a loop that the data ends",
     "var n = 0; while a[0] < 1000 { grid_barrier(); if gid.x % 4 == 0 { atomic_add(a[0], 1); } n += 1; grid_barrier(); } r[gid.x] = n;",
     [](u32) { return 21U; }},
    {"nested loops, branches, break and continue",
     "var x = gid.x; for i in 0..5 { if i == 1 { continue; } for j in 0..9 { if j == i { break; }"
     "if j % 2 == 0 { x += 1; grid_barrier(); x += 10; } else if j == 1 { grid_barrier(); x += 100; } else { x += 1000; } } } r[gid.x] = x;",
     [](u32 i) { return i + 111 + 122 + 1122; }},
    {"a branch goes by the condition as it was",
     "if a[0] == 1 { grid_barrier(); a[0] = 2; grid_barrier(); r[gid.x] = 4; } else { grid_barrier(); r[gid.x] = 5; }",
     [](u32) { return 4U; }},
    {"returns inside a loop",
     "for i in 0..8 { if gid.x % 5 == i { return; } grid_barrier(); r[gid.x] += 1; }", [](u32 i) { return i % 5; }},
    {"workgroup barriers stay provably uniform",
     "shared s: u32[64]; let g = gid.x + a[0] * 64; let n = a[1] + wid.x; grid_barrier();"
     "for i in 0..n { if g / 64 == 2 { barrier(); } s[lid.x] += 1; barrier(); } r[gid.x] = s[63 - lid.x] + g;",
     [](u32 i) { return 7 + i / 64 + i + 64; }},
    {"also beside a varying continue",
     "var x = 0; for i in 0..6 { if i == 4 { continue; } if i % 2 == 0 { grid_barrier(); barrier();"
     "if lid.x < 7 { continue; } x += 1; } else { barrier(); grid_barrier(); } x += 10; } r[gid.x] = x;",
     [](u32 i) { return i % 64 < 7 ? 30U : 52U; }},
    {"also after a function that returns apart",
     "var x = 0; for i in 0..3 { x += pick(i); barrier(); } r[gid.x] = x;",
     [](u32 i) { return i % 64 < 9 ? 102U : 104U; }},
    {"subgroups see the lanes that are left",
     "if lane >= 20 { return; } let before = subgroup_add(1); grid_barrier(); r[gid.x] = before + popcount(ballot(true));",
     [](u32 i) { return i % 32 < 20 ? 40U : 0U; }},
};
// clang-format on

Program program_of(std::string_view body) {
  return parse(
      fmt::format("fn pick(i: u32) -> u32 {{ if i == 0 {{ return 100; }} grid_barrier(); if lid.x < 9 {{ "
                  "return 1; }} return 2; }}\n"
                  "kernel k(a: inout u32[], r: out u32[{}]) workgroup(64) {{ {} }}",
                  invocations, body));
}

const Words start = {1, 7, 7};

class GridBarriers : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(GridBarriers);

TEST_P(GridBarriers, GiveTheSameBytesWholeAndSplit) {
  const Device splitting = open_device(GetParam(), {.split_grid_barriers = true});
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    Words expected = ascending(invocations);
    std::ranges::transform(expected, expected.begin(), test.expected);
    const Results whole = device().load(program_of(test.body)).run(start);
    const Results split = splitting.load(program_of(test.body)).run(start);
    EXPECT_EQ(whole.get<u32>("r"), expected);
    EXPECT_EQ(split.get<u32>("r"), expected);
    EXPECT_EQ(split.get<u32>("a"), whole.get<u32>("a"));
  }
}

TEST_P(GridBarriers, SplitWithAsManyBuffersAsTheLanguageTakes) {
  std::string source = "kernel k(first: out u32[1], ";
  for (u32 i = 2; i < limits::parameters; ++i) source += fmt::format("p{}: scratch u32[1], ", i);
  source +=
      "last: out u32[1]) workgroup(1) { let x = atomic_add(first[0], 7); grid_barrier(); last[0] = first[0] "
      "+ x; }";
  const Device splitting = open_device(GetParam(), {.split_grid_barriers = true});
  EXPECT_EQ(splitting.load(parse(source)).run().get<u32>("last"), Words{7});
}

TEST_P(GridBarriers, SplitInThreeDimensions) {
  const Program program = parse(R"(kernel k(r: out u32[720]) workgroup(3, 2, 2) threads(15, 8, 6) {
    shared s: u16[12];
    let i = gid.x + 15 * (gid.y + 8 * gid.z);
    let corner = wid.x + wid.y + wid.z;
    s[lid.x + 3 * lid.y + 6 * lid.z] = corner;
    r[i] = i;
    grid_barrier();
    let mirror = r[719 - i];
    grid_barrier();
    r[i] = mirror + i + s[11] - corner;
  })");
  const Device splitting = open_device(GetParam(), {.split_grid_barriers = true});
  EXPECT_EQ(splitting.load(program).run().get<u32>("r"), Words(720, 719));
}

TEST_P(GridBarriers, HoldOverMoreWorkgroupsThanRunAtOnce) {
  const Kernel kernel = device().load(parse(R"(kernel k(total: out u32[1], r: out u32[20000]) workgroup(2) {
    atomic_add(total[0], u32(gid.x < len(r)));
    grid_barrier();
    r[gid.x] = total[0];
  })"));
  EXPECT_EQ(kernel.run().get<u32>("r"), Words(20000, 20000));
}

TEST_P(GridBarriers, SplitInsideCommandLists) {
  const Device splitting = open_device(GetParam(), {.split_grid_barriers = true});
  const Kernel straight =
      splitting.load(program_of("let v = a[0]; grid_barrier(); a[0] = v + 1; r[gid.x] += v;"));
  const Kernel looping =
      splitting.load(program_of("let v = a[0]; for i in 0..40 { grid_barrier(); r[gid.x] += v; } a[0] = v * "
                                "2; if v > 10 { trap(\"large\"); }"));
  const Buffer<u32> a = splitting.upload(start);
  const Buffer<u32> r = splitting.allocate<u32>(invocations);
  Words first(2);
  Words second(2);
  CommandList list(splitting);
  list.launch(straight, a, r).launch(looping, a, r).read(first, r.slice(9, 2));
  list.launch(straight, a, r).read(second, r.slice(190, 2));
  EXPECT_EQ(list.size(), 5U);
  list.submit();
  EXPECT_EQ(first, Words(2, 80));
  EXPECT_EQ(second, Words(2, 4));
  list.start().wait();
  EXPECT_EQ(first, Words(2, 240));
  EXPECT_EQ(second, Words(2, 12));
  Submission trapping = list.start();
  EXPECT_EQ(code_of([&] { trapping.wait(); }), "T001");
  EXPECT_EQ(second, Words(2, 12));
}

TEST(GridSplit, StepsAreValidAndRunThroughALauncher) {
  Probe probe;
  for (const Device& device : {open_device("reference"), probe.open()}) {
    for (const Case& test : cases) {
      SCOPED_TRACE(test.name);
      const Kernel kernel = device.load(program_of(test.body));
      std::optional<Kernel> step;
      u32 launches = 0;
      const std::array arguments = {Argument(start), Argument(Grid{3})};
      const Results results = run_split(kernel, arguments, [&](const SingleLaunch& launch) {
        EXPECT_FALSE(launch.program.has_grid_barrier());
        EXPECT_EQ(launch.groups, (Extent{3, 1, 1}));
        EXPECT_EQ(launch.number, launches++);
        if (!step) step = device.load(launch.program);
        step->run(launch.arguments);
      });
      EXPECT_EQ(results.get<u32>("r"), kernel.run(start).get<u32>("r"));
    }
  }
}

/// What the race checker finds in one launch, apart from warnings.
std::string findings_in(const SingleLaunch& launch) {
  std::vector<Argument> arguments(launch.arguments.begin(), launch.arguments.end());
  for (Argument& argument : arguments) {
    const auto* buffer = std::get_if<const AnyBuffer*>(&argument.value());
    if (buffer == nullptr) continue;
    argument = HostSpan((*buffer)->type(),
                        // NOLINTNEXTLINE(performance-no-int-to-ptr)
                        {reinterpret_cast<const std::byte*>((*buffer)->address()), (*buffer)->size_bytes()});
  }
  std::string text;
  for (const Finding& finding : check(launch.program, arguments).findings) {
    if (!finding.is_warning()) text += describe(finding);
  }
  return text;
}

TEST(GridSplit, AddsNoRaceAndNoDependenceOnOrder) {
  const Device device = open_device("reference");
  for (const Case& test : cases) {
    if (test.body.find("let t = atomic_add") != std::string_view::npos) continue;  // It saves its tickets.
    run_split(device.load(program_of(test.body)), std::array{Argument(start)},
              [&](const SingleLaunch& launch) {
                if (launch.number < 3) {
                  EXPECT_EQ(findings_in(launch), "") << test.name;
                }
                device.load(launch.program).run(launch.arguments);
              });
  }
}

/// Random nests of the control flow that the split has to resume in. Uniform variables are `u0` and `u1`, and
/// the others `v0` and `v1`. The validator refuses some of the results.
class Nests {
 public:
  explicit Nests(u64 seed) : random_(seed, "nests") {}

  std::string body() {
    return "shared s: u32[64]; var t: u32[2]; var u0 = a[0]; var u1 = a[1]; var v0 = gid.x; var v1 = lid.x + "
           "u1 * 64;" +
           block(0, false) + "r[gid.x] += u0 + 3 * u1 + 5 * v0 + 7 * v1 + t[0] + s[lid.x];";
  }

 private:
  std::string block(u32 depth, bool in_loop) {
    std::string text;
    for (u32 count = 1 + random_.below(4); count > 0; --count) text += statement(depth, in_loop);
    return text;
  }

  std::string statement(u32 depth, bool in_loop) {
    const u32 i = random_.below(2);
    const u32 n = 2 + random_.below(4);
    const std::string_view jump = std::array{"return", "break", "continue"}[in_loop ? random_.below(3) : 0];
    const std::string name = fmt::format("n{}", names_++);
    const u32 choice = random_.below(depth < 3 ? 17 : 11);
    const std::string inner = choice >= 11 ? block(depth + 1, in_loop || choice >= 15) : "";
    switch (choice) {
      case 0: return fmt::format("u{} = u{} * 3 + {};", i, 1 - i, n);
      case 1: return fmt::format("v{} = v{} * {} + u{};", i, 1 - i, n, i);
      case 2: return fmt::format("v1 += 64 * u{}; r[gid.x] = r[gid.x] * 3 + v0;", i);
      case 3: return fmt::format("t[v{0} % 2] += u{0}; v0 += t[1];", i);
      case 4: return fmt::format("s[lid.x] += v{}; barrier(); v0 += s[63 - lid.x]; barrier();", i);
      case 5: return fmt::format("if v1 / 64 % {} == 0 {{ barrier(); }}", n);
      case 6: return fmt::format("if u{} % {} == 0 {{ {}; }}", i, n, jump);
      case 7: return fmt::format("if v{} % {} == 0 {{ {}; }}", i, n, jump);
      case 11: return fmt::format("if u{} % 2 == 0 {{ {} }}", i, inner);
      case 12:
        return fmt::format("if u{} % 2 == 0 {{ {} }} else {{ {} }}", i, inner, block(depth + 1, in_loop));
      case 13: return fmt::format("let {0} = u{1} + 1; {2} u{1} += {0};", name, i, inner);
      case 14: return fmt::format("let {0} = u64(v{1}) << 9; {2} v0 += u32({0} >> 8);", name, i, inner);
      case 15: return fmt::format("for {0} in 0..{1} {{ {2} u{3} += {0}; }}", name, n - 1, inner, i);
      case 16: return fmt::format("for {} in 0..2 {{ {} break; }}", name, inner);
      default: return "grid_barrier();";
    }
  }

  conform::Random random_;
  u32 names_ = 0;
};

TEST(GridSplit, KeepsTheResultsAndTheValidityOfRandomPrograms) {
  const Device whole = open_device("reference");
  const Device splitting = open_device("reference", {.split_grid_barriers = true});
  u32 compared = 0;
  const auto compare = [&](const conform::Trial& trial) {
    if (!trial.program.has_grid_barrier() || code_of([&] { validate(trial.program); }) == "V010") return;
    const conform::Outcome expected = conform::run_trial(whole, trial);
    EXPECT_TRUE(expected.is_answer()) << expected.text;
    EXPECT_TRUE(conform::run_trial(splitting, trial) == expected) << print(trial.program);
    const Program plain = lower::has_deferred_writes(trial.program)
                              ? lower::lower_deferred_writes(trial.program, lower::Spreading::Replicas).main
                              : trial.program;
    EXPECT_EQ(code_of([&] { validate(lower::split_at_grid_barriers(plain).step); }), "no error")
        << print(plain);
    ++compared;
  };
  for (u32 i = 0; i < 2000 && compared < 10; ++i) compare(conform::random_program(5, i));
  EXPECT_EQ(std::exchange(compared, 0), 10U);
  for (u32 i = 0; i < 400; ++i) compare({program_of(Nests(i).body()), {{Type::U32, pack(start)}}});
  EXPECT_GE(compared, 150U);
}

TEST(GridSplit, ALauncherSeesOneLaunchForEachPhaseAndMayFail) {
  const Device device = open_device("reference");
  const std::array arguments = {Argument(start)};
  const auto launches_of = [&](std::string_view body) {
    u32 launches = 0;
    run_split(device.load(program_of(body)), arguments, [&](const SingleLaunch& launch) {
      device.load(launch.program).run(launch.arguments);
      ++launches;
    });
    return launches;
  };
  EXPECT_EQ(launches_of(""), 1U);
  EXPECT_EQ(launches_of("for i in 0..a[1] { grid_barrier(); }"), 8U);
  EXPECT_EQ(code_of([&] { launches_of("grid_barrier(); trap(\"late\");"); }), "T001");
  EXPECT_EQ(code_of([&] { run_split(device.load(program_of("")), arguments, nullptr); }), "R013");
}

TEST(GridSplit, IsUsedOnlyWhereTheGridDoesNotFitAndKeepsDataOnTheDevice) {
  Probe probe{.most_groups_at_once = 2};
  const Device device = probe.open();
  const Kernel kernel =
      device.load(program_of("let v = gid.x * a[1]; grid_barrier(); grid_barrier(); r[gid.x] = v;"));
  const Buffer<u32> a = device.upload(start);
  const Buffer<u32> r = device.allocate<u32>(invocations);
  kernel.run(a, r, Grid{2});
  EXPECT_EQ(probe.launches, 1U);
  probe.submissions = probe.launches = probe.uploaded_bytes = 0;
  kernel.run(a, r);
  EXPECT_EQ(probe.launches, 3U);
  EXPECT_EQ(probe.submissions, 1U);
  EXPECT_EQ(probe.uploaded_bytes + probe.read_bytes, 0U);
  EXPECT_EQ(r.read().back(), 191U * 7);
  EXPECT_EQ(code_of([&] { kernel.run(a, r, Grid{1 << 25, 4}); }), "D005");

  const Kernel looping = device.load(program_of("for i in 0..50 { grid_barrier(); }"));
  looping.run(a, r);
  EXPECT_EQ(allocations_in([&] { looping.run(a, r); }), 0U);
}

TEST(GridSplit, GrowsLinearlyAndReusesItsState) {
  const auto split_of = [](u32 phases) {
    std::string body = "var x = gid.x;";
    for (u32 i = 0; i < phases; ++i) body += "x = x * x + a[0]; grid_barrier();";
    return lower::split_at_grid_barriers(program_of(body + "r[gid.x] = x;"));
  };
  const lower::GridSplit large = split_of(1000);
  EXPECT_LE(large.step.row_count(), 10 * split_of(100).step.row_count());
  EXPECT_EQ(large.layout.invocation_words, 1U);
  EXPECT_EQ(large.most_launches, 1001U);
}

TEST(GridSplit, KeepsVariablesThatSsaFormLeavesAsTheyAre) {
  // A thousand variables that meet on a thousand edges use up the merges.
  std::string body;
  for (u32 i = 0; i < 1000; ++i) body += fmt::format("var x{} = 0;", i);
  body += "while true {";
  for (u32 i = 0; i < 1000; ++i) body += fmt::format("x{} = 1; if a[0] == 1 {{ break; }}", i);
  body +=
      "} var y = u64(gid.x); for i in 0..3 { var z = y; grid_barrier(); z += 1; grid_barrier(); y += z; } "
      "r[gid.x] = u32(y);";
  Words expected = ascending(invocations);
  for (u32& word : expected) word = 8 * word + 7;
  const Device splitting = open_device("reference", {.split_grid_barriers = true});
  EXPECT_EQ(splitting.load(program_of(body)).run(start).get<u32>("r"), expected);
}

class Fixpoints : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Fixpoints);

std::tuple<u64, bool, bool> outcome(Fixpoint fixpoint) {
  return {fixpoint.passes, fixpoint.changed, fixpoint.converged};
}

TEST_P(Fixpoints, SayWhetherTheBudgetOrTheChangesEnded) {
  const Kernel spread = device().load(
      parse("kernel k(now: in u8[], next: out u8[len(now)]) { next[gid.x] = now[gid.x] | now[gid.x - 1]; }"));
  const auto run = [&](const std::vector<u8>& seed, u64 budget, const std::vector<u8>& expected) {
    const Buffer<u8> now = device().upload(seed);
    const Fixpoint fixpoint =
        run_to_fixpoint(spread, {budget, {{"next", "now"}}}, now, device().allocate<u8>(seed.size()));
    EXPECT_EQ(now.read(), expected);
    return outcome(fixpoint);
  };
  EXPECT_EQ(run({1, 0, 0, 0}, 0, {1, 0, 0, 0}), std::tuple(0, false, false));
  EXPECT_EQ(run({1, 0, 0, 0}, 1, {1, 1, 0, 0}), std::tuple(1, true, false));
  EXPECT_EQ(run({1, 0, 0, 0}, 3, {1, 1, 1, 1}), std::tuple(3, true, false));
  EXPECT_EQ(run({1, 0, 0, 0}, 99, {1, 1, 1, 1}), std::tuple(4, true, true));
  EXPECT_EQ(run({0, 1}, 99, {0, 1}), std::tuple(1, false, true));
  EXPECT_EQ(run({}, 99, {}), std::tuple(1, false, true));
}

TEST_P(Fixpoints, WatchTheBitsOfInoutBuffersOrAFlag) {
  const Kernel halve = device().load(parse("kernel k(x: inout f64[]) { x[gid.x] = trunc(x[gid.x] / 2.0); }"));
  const Buffer<f64> x = device().upload(std::vector{8.0, std::bit_cast<f64>(canonical_nan(Type::F64))});
  EXPECT_EQ(outcome(run_to_fixpoint(halve, {.max_passes = 99}, x)), std::tuple(5, true, true));

  const Kernel count =
      device().load(parse(R"(kernel k(more: out u32[1], n: inout u32[], limit: u32) workgroup(1) {
    n[0] += 1;
    more[0] = u32(n[0] < limit);
  })"));
  const Buffer<u32> n = device().allocate<u32>(1);
  EXPECT_EQ(outcome(run_to_fixpoint(count, {.max_passes = 99, .changed_flag = "more"}, n, 6)),
            std::tuple(6, true, true));
  EXPECT_EQ(n.read(), Words{6});
}

TEST(Fixpoint, RefusesWhatItCannotWatch) {
  const Device device = open_device("reference");
  const Kernel add = device.load(parse(add_source));
  const Buffer<u32> a = device.allocate<u32>(2);
  const Buffer<u32> sum = device.allocate<u32>(2);
  for (const FixpointOptions& options : std::vector<FixpointOptions>{
           {9}, {9, {{"a", "sum"}}}, {9, {{"sum", "n"}}}, {9, {{"sun", "a"}}}, {9, {}, "a"}}) {
    EXPECT_EQ(code_of([&] { run_to_fixpoint(add, options, a, 1, sum); }), "R009");
  }
}

}  // namespace
}  // namespace lockstep::testing
