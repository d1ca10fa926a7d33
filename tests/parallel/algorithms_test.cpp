// Every algorithm against its serial checker, under both schedules.
#include <fmt/core.h>
#include <lockstep/check.h>

#include <algorithm>
#include <set>

#include "backends/reference/backend.h"
#include "backends/reference/interpreter.h"
#include "conform/specs/parallel.h"
#include "helpers/devices.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

using conform::DataPattern;
using conform::no_count;
using conform::ParallelCheck;
using conform::Random;
using conform::ValueList;

constexpr u32 patterns = conform::data_pattern_names.size();

const std::vector<ParallelCheck>& checks() {
  static const std::vector<ParallelCheck> all = conform::parallel_checks();
  return all;
}

bool is_named(const ParallelCheck& check, std::string_view word) {
  return check.id.find(word) != std::string::npos;
}

/// The same kernels with small tiles and shares, so that short inputs span many of them.
Tuning miniature(Schedule schedule) {
  Tuning tuning({}, schedule);
  tuning.most_shares = 5;
  tuning.least_share = 128;
  if (tuning.is_for_gpu) tuning.streaming = {2, 2};
  tuning.scan = tuning.float_scan = tuning.compaction = {2, 2};
  tuning.sort_rows = 2;
  tuning.sort_window = 2;
  tuning.cached_tile_bytes = 512;
  tuning.polls = 4;
  tuning.compute_units = 3;
  tuning.least_split = 1000;
  tuning.sample_length = 200;
  tuning.network_rows = 8;
  tuning.longest_network = 128;
  tuning.panel_bytes = 0;
  tuning.least_product_work = 1000;
  return tuning;
}

/// The lengths at which this algorithm starts another tile or share.
std::set<u32> edges_of(const ParallelCheck& check, const Tuning& tuning) {
  const auto size = [&](TileShape shape) { return shape.holding(check.type).size(); };
  if (is_named(check, "segmented")) return {1024, 2048};
  if (is_named(check, "prefix_sum") && is_float(check.type)) {
    return tuning.is_for_gpu ? std::set{size(tuning.float_scan), 2 * size(tuning.float_scan)}
                             : std::set{256U, 512U, 2048U};
  }
  if (is_named(check, "matmul")) return {};
  if (is_named(check, "sort.") && !tuning.is_for_gpu) {
    return {tuning.longest_network, tuning.compute_units > 1 ? tuning.least_split : tuning.least_split_alone};
  }
  if (is_named(check, "prefix_sum")) {
    return {tuning.is_for_gpu ? size(tuning.scan) : tuning.cached_tile_bytes / size_of(check.type)};
  }
  const bool is_scalar = is_named(check, "sort") || is_named(check, "compact") || is_named(check, "unique");
  if (!tuning.is_for_gpu && is_named(check, "sum.f32")) return {1024, tuning.least_share};
  if (!tuning.is_for_gpu) return {tuning.least_share / (is_scalar ? scalar_cost : 1)};
  if (is_named(check, "sort_pairs")) return {tuning.sort_rows * 128, tuning.sort_rows * 256};
  if (is_named(check, "sort")) return {size({8, tuning.sort_rows}), size(tuning.streaming)};
  if (is_named(check, "compact") || is_named(check, "unique")) return {size(tuning.compaction)};
  return {size(tuning.streaming), tuning.least_share};
}

std::string difference(const ValueList& expected, const ValueList& actual) {
  for (std::size_t output = 0; output < expected.size(); ++output) {
    if (expected[output] == actual.at(output)) continue;
    std::size_t at = 0;
    while (expected[output].bits(at) == actual[output].bits(at)) ++at;
    return fmt::format("element {} of result {} is {:#x}, not {:#x}", at, output, actual[output].bits(at),
                       expected[output].bits(at));
  }
  return "";
}

std::vector<Argument> arguments_of(const reference::Job& job) {
  std::vector<Argument> arguments = {Grid{job.groups.x, job.groups.y, job.groups.z}};
  for (std::size_t i = 0; i < job.parameters.size(); ++i) {
    const Symbol& parameter = job.code.program.parameters()[i];
    const auto [data, value] = job.parameters[i];
    if (!parameter.is_input()) continue;
    arguments.push_back(parameter.is_buffer()
                            ? Argument(HostSpan(parameter.type, {data, value * size_of(parameter.type)}))
                            : Argument(Scalar{parameter.type, value}));
  }
  return arguments;
}

/// The interpreter, which fails the test on any finding of `check` in any launch.
Device checking_device(u32& launches) {
  return Device(reference::make_backend({}, [&launches](const reference::Job& job) {
    const CheckReport report = check(job.code.program, arguments_of(job), {.seed = ++launches});
    for (const Finding& finding : report.findings) {
      // What a thread leaves in its own room depends on which tasks it has drawn, and nothing reads it.
      const bool is_leftover =
          finding.kind == Finding::Kind::Order && (finding.array == "copies" || finding.array == "spare");
      if (!is_leftover) ADD_FAILURE() << describe(finding);
    }
    reference::interpret(job);
  }));
}

class Trial {
 public:
  Trial(Algorithms& algorithms, const ParallelCheck& check) : algorithms_(algorithms), check_(check) {}

  void run(u32 length, u32 pattern, u32 count = no_count) {
    const ValueList inputs =
        conform::parallel_inputs(check_, static_cast<DataPattern>(pattern), length, count, random_);
    EXPECT_EQ(difference(check_.serial(inputs), check_.run(algorithms_, inputs)), "")
        << check_.id << " of " << length << " " << conform::data_pattern_names[pattern] << ", count "
        << count;
  }

  void run_edges(const Tuning& tuning) {
    for (const u32 length : {0, 1, 31, 32, 33}) run(length, random_.below(patterns));
    for (const u32 edge : edges_of(check_, tuning)) {
      for (const u32 length : {edge - 1, edge, edge + 1}) run(length, random_.below(patterns));
    }
  }

 private:
  Algorithms& algorithms_;
  const ParallelCheck& check_;
  Random random_{1, check_.id};
};

class Schedules : public ::testing::TestWithParam<Schedule> {};
INSTANTIATE_TEST_SUITE_P(For, Schedules, ::testing::Values(Schedule::Cpu, Schedule::Gpu),
                         [](const auto& schedule) {
                           return schedule.param == Schedule::Cpu ? "cpu" : "gpu";
                         });

TEST_P(Schedules, EveryTypeIsRightOnTheInterpreter) {
  const Tuning tuning = miniature(GetParam());
  Algorithms algorithms = tuning.on(testing::opened_device("reference"));
  for (const ParallelCheck& check : checks()) {
    Trial trial(algorithms, check);
    trial.run_edges(tuning);
    for (u32 pattern = 0; pattern < patterns; ++pattern) trial.run(700 + 101 * pattern, pattern);
    for (const u32 count : {0, 129, 601}) trial.run(600, 0, count);
  }
}

TEST_P(Schedules, NoLaunchHasARaceOrDependsOnOrderOrLeavesItsBuffers) {
  u32 launches = 0;
  Algorithms algorithms = miniature(GetParam()).on(checking_device(launches));
  for (const ParallelCheck& check : checks()) {
    if (!check.is_standard) continue;
    Trial trial(algorithms, check);
    trial.run(is_named(check, "segmented") ? 3000 : 1100, static_cast<u32>(DataPattern::Wild));
    trial.run(600, static_cast<u32>(DataPattern::Few), 550);
  }
  EXPECT_GT(launches, checks().size());
}

TEST_P(Schedules, TilesThatMayNotWaitFinishAlone) {
  Tuning tuning = miniature(GetParam());
  tuning.polls = 0;
  Algorithms algorithms = tuning.on(testing::opened_device("reference"));
  for (const ParallelCheck& check : checks()) {
    const bool looks_back = is_named(check, "prefix_sum") || is_named(check, "compact") ||
                            is_named(check, "unique") || is_named(check, "sort");
    if (check.is_standard && looks_back) Trial(algorithms, check).run(1600, 0);
  }
}

/// Tiles that run in reverse meet more than one window of totals without a running sum.
TEST_P(Schedules, LookBackSpansManyTiles) {
  const Device reversed(reference::make_backend({}, [](const reference::Job& job) {
    reference::interpret(job, {.order = reference::Schedule::Order::Reversed});
  }));
  Algorithms algorithms = miniature(GetParam()).on(reversed);
  for (const ParallelCheck& check : checks()) {
    if (check.is_standard && (is_named(check, "prefix_sum") || is_named(check, "compact"))) {
      Trial(algorithms, check).run(70 * 256 + 5, 0);
    }
  }
}

TEST(CpuSort, StagesLongInputs) {
  constexpr u32 staged_length = 48 * 256;  // The shortest runs, for each digit.
  Tuning tuning = miniature(Schedule::Cpu);
  tuning.elements_for_a_slot = 1;
  tuning.staged_bytes = staged_length * (sizeof(i32) + sizeof(f64));
  const auto named = [](std::string_view id) -> auto& {
    return *std::ranges::find(checks(), id, &ParallelCheck::id);
  };
  u32 launches = 0;
  Algorithms checked = tuning.on(checking_device(launches));
  Trial(checked, named("parallel.sort_pairs.i32")).run(2 * staged_length, static_cast<u32>(DataPattern::Few));

  Algorithms compiled = tuning.on(testing::opened_device("cpu"));
  for (const std::string_view id : {"parallel.sort_pairs.u32", "parallel.sort_pairs.i32"}) {
    Trial trial(compiled, named(id));
    trial.run(5 * staged_length + 7, static_cast<u32>(DataPattern::Wild));
    trial.run(5 * staged_length, static_cast<u32>(DataPattern::Sorted), 4 * staged_length + 1);
  }
}

// All large terms go to one bin, whose lowest bit the small ones set. The tiny ones keep blocks from being
// summed.
TEST(ExactSum, SharesEndBeforeABinRounds) {
  constexpr u32 half = 1 << 21;
  std::vector<f32> terms(2 * half);
  for (u32 i = 0; i < half; ++i) {
    terms[i] = i % 1024 == 1023 ? 0x1p-100F : i < 32 ? 0x1.000002p1F : 0x1.fffffep16F;
    terms[half + i] = i < 32 ? -0x1p1F : -terms[i];
  }
  for (const Schedule schedule : {Schedule::Cpu, Schedule::Gpu}) {
    Tuning tuning = miniature(schedule);
    tuning.most_shares = 1;
    EXPECT_EQ(tuning.on(testing::opened_device("cpu")).reduce(Reduction::Sum, terms), 32 * 0x1p-22F);
  }
}

/// One of each kind of kernel that only the GPU schedule has.
bool is_gpu_sample(const ParallelCheck& check) {
  const std::set<std::string> ids = {"parallel.sum.u32",     "parallel.sum.f32",  "parallel.prefix_sum.u32",
                                     "parallel.compact.f32", "parallel.sort.u32", "parallel.index_lists.u32"};
  return ids.contains(check.id);
}

class Devices : public testing::DeviceTest {
 protected:
  static bool is_gpu() { return device().traits().kind == DeviceKind::Gpu; }

  static void run_all(const Tuning& tuning, u32 longest, bool (*is_chosen)(const ParallelCheck&)) {
    Algorithms algorithms = tuning.on(device());
    for (const ParallelCheck& check : checks()) {
      if (!is_chosen(check)) continue;
      Trial trial(algorithms, check);
      trial.run_edges(tuning);
      trial.run(longest, 0);
    }
  }
};
LOCKSTEP_ON_EVERY_DEVICE(Devices);

TEST_P(Devices, RunTheTilesOfTheirOwnSchedule) {
  // The interpreter stands in for a GPU, so that its tiles are tested everywhere.
  if (GetParam() == "reference") return run_all(Tuning({}, Schedule::Gpu), 17'001, is_gpu_sample);
  run_all(Tuning(device().traits(), Schedule::ForDevice),
          is_gpu() && !testing::is_software(device()) ? 400'003 : 70'001,
          [](const ParallelCheck& check) { return check.is_standard; });
}

// With small tiles, as a GPU's take seconds to compile for a CPU.
TEST_P(Devices, RunTheOtherSchedule) {
  run_all(miniature(is_gpu() ? Schedule::Cpu : Schedule::Gpu), 5'001, is_gpu_sample);
}

}  // namespace
}  // namespace lockstep::parallel
