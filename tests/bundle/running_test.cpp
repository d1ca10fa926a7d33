// Bundled kernels on every device, both as they are made today and as release 0.2.0 stored them.
#include <lockstep/commands.h>
#include <lockstep/printing.h>
#include <lockstep/repeat.h>

#include <numeric>

#include "backends/cpu/levels.h"
#include "backends/vulkan/probes.h"
#include "bundle/kernels.h"
#include "helpers/devices.h"
#include "helpers/error_code.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Bundle& bundle_named(const std::string& which) {
  if (which == "stored") {
    static const Bundle stored = Bundle::open("tests/stored/kernels-1.lkb");
    return stored;
  }
  static const Bundle fresh = bundle_of({"scale", "gather", "census", "rotate", "halve"}, {});
  return fresh;
}

void expect_scaled(const Kernel& kernel, const Device& device) {
  std::vector<f32> a(5 * 41 + 1);
  for (u32 i = 0; i < a.size(); ++i) a[i] = std::bit_cast<f32>(i * i * 49999);  // The first are subnormal.
  const Kernel defined = open_device("reference").load(parse(bundled_source, {.kernel = "scale"}));
  const std::span<const f32> rows = std::span(a).subspan(1);
  const std::vector<f32> expected = defined.run(shaped(rows, {5, 41}), 3.0F).get<f32>("b");
  EXPECT_EQ(kernel.run(shaped(rows, {5, 41}), 3.0F).get<f32>("b"), expected);
  // On CUDA, a buffer that is not aligned takes the code without assumptions.
  EXPECT_EQ(kernel.run(shaped(device.upload(a).slice(1, rows.size()), {5, 41}), 3.0F).get<f32>("b"),
            expected);
}

class Bundled : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    if (const std::optional<std::string> reason = why_absent(std::get<0>(GetParam())))
      GTEST_SKIP() << *reason;
  }

  static const Device& device() { return opened_device(std::get<0>(GetParam())); }
  static Kernel load(std::string_view name, const Device& on = device()) {
    return bundle_named(std::get<1>(GetParam())).load(on, name);
  }
};

INSTANTIATE_TEST_SUITE_P(
    On, Bundled, ::testing::Combine(::testing::ValuesIn(device_names), ::testing::Values("fresh", "stored")),
    [](const auto& test) { return std::get<1>(test.param) + "_" + std::get<0>(test.param); });

TEST_P(Bundled, FloatsHaveTheInterpretersBytes) { expect_scaled(load("scale"), device()); }

TEST_P(Bundled, PrintsAndReportsABadIndexWithItsPlace) {
  std::string printed;
  const PrintTo capture([&](std::string_view text) { printed += text; });
  const Kernel gather = load("gather");
  const std::vector<u32> table = {5, 6, 7};
  EXPECT_THAT(gather.run(table, std::vector<u32>{2, 0}).get<u32>("found"), ElementsAre(7, 5));
  EXPECT_EQ(printed, "the first index is 2\n");
  try {
    gather.run(table, std::vector<u32>{1, 3});
    FAIL();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::StartsWith("kernels.lk:10:"));
    EXPECT_THAT(error.what(), HasSubstr("the index 3 is outside `table`"));
  }
}

TEST_P(Bundled, SumsExactlyAndAppendsInOrder) {
  std::vector<f32> x(100'000, 1.0F);
  x[3] = -1e30F;
  x[4] = 1e30F;
  x[99'999] = -3;
  const Results results = load("census").run(x);
  EXPECT_THAT(results.get<f32>("total"), ElementsAre(99'994));
  EXPECT_THAT(results.get<u32>("negative"), ElementsAre(3, 99'999));
}

TEST_P(Bundled, KeepsGridBarriersInOneLaunchOrSeveral) {
  std::vector<u32> a(96);
  std::iota(a.begin(), a.end(), 0);
  std::vector<u32> expected = a;
  std::ranges::rotate(expected, expected.begin() + 5);
  EXPECT_EQ(load("rotate").run(a, 5).get<u32>("a"), expected);
  const Device splitting = open_device(std::get<0>(GetParam()), {.split_grid_barriers = true});
  EXPECT_EQ(load("rotate", splitting).run(a, 5).get<u32>("a"), expected);
}

TEST_P(Bundled, RunsInCommandListsAndToAFixpoint) {
  const Buffer<u32> a = device().upload(std::vector<u32>{64, 5});
  const Kernel halve = load("halve");
  CommandList(device()).launch(halve, a).launch(halve, a).submit();
  EXPECT_THAT(a.read(), ElementsAre(16, 1));
  EXPECT_EQ(run_to_fixpoint(halve, {}, a).passes, 6U);
}

TEST_P(Bundled, RunsAPythonKernelsPlan) {
  if (std::get<1>(GetParam()) != "stored") GTEST_SKIP() << "the Python tests make these";
  const Kernel collatz = Bundle::open("tests/stored/python-1.lkb").load(device());
  std::vector<i64> n = {6, 1, 8};
  const Results results = collatz.run(into(n), std::vector<i64>{});
  EXPECT_THAT(n, ElementsAre(1, 1, 1));
  EXPECT_THAT(results.get<i64>("peaks"), ElementsAre(4, 10, 5, 16, 8, 4, 2, 1, 1));
  EXPECT_THAT(results.get<i64>("result"), ElementsAre(9));

  const Buffer<i64> resident = device().upload(std::vector<i64>{2});
  const Buffer<i64> peaks = device().upload(std::vector<i64>{7});
  EXPECT_THAT(collatz.run(resident, peaks).list<i64>("peaks").read(), ElementsAre(7, 1, 1));
  EXPECT_EQ(code_of([&] { CommandList(device()).launch(collatz, resident, peaks); }), "R015");
}

TEST(CpuLevels, ThatTheHostHasAllGiveTheSameBytes) {
  const Device& device = opened_device("cpu");
  for (const cpu::Level& level : cpu::levels) {
    SCOPED_TRACE(level.name);
    const Bundle bundle = bundle_of({"scale"}, {std::string(level.name)});
    if (level.family == cpu::host_level().family && &level <= &cpu::host_level()) {
      expect_scaled(bundle.load(device), device);
    } else {
      EXPECT_EQ(code_of([&] { bundle.load(device); }), "D007");
    }
  }
}

TEST(VulkanProfiles, SuitOnlyDevicesThatAreAtLeastAsGood) {
  const vulkan::Profile best{.floats = {lower::no_flaws, lower::no_flaws, true},
                             .has_subgroups_of_32 = true,
                             .cuts_loops = false,
                             .folds_zeros = false,
                             .is_hardware = true};
  std::vector<vulkan::Profile> worse(9, best);
  worse[0].floats.f32.flushes_subnormals = true;
  worse[1].floats.f32.division = lower::Exact::WithoutSubnormals;
  worse[2].floats.f64.roots = lower::Exact::Never;
  worse[3].floats.f64.fma = lower::Exact::Never;
  worse[4].floats.has_f64 = false;
  worse[5].has_subgroups_of_32 = false;
  worse[6].cuts_loops = true;
  worse[7].folds_zeros = true;
  worse[8].is_hardware = false;
  for (const vulkan::Profile& profile : worse) {
    EXPECT_FALSE(suits(best, profile));
    EXPECT_TRUE(suits(profile, best));
    EXPECT_TRUE(suits({}, profile));
  }
}

}  // namespace
}  // namespace lockstep::testing
