// Work that would not end by itself is stopped, and everything works on afterwards.
#include <fmt/core.h>
#include <lockstep/graph.h>
#include <lockstep/match.h>
#include <unistd.h>

#include <cfenv>
#include <future>

#include "runtime/fixtures.h"

namespace lockstep::testing {
namespace {

constexpr u32 very_many = ~u32{0};

/// Lets the first polls pass, so that the stop falls inside a launch and not before it.
template <class Work>
void expect_stopped(const Work& work, u32 passing_polls = 5) {
  u32 polls = 0;
  const StopWhen stop([&] { return ++polls > passing_polls; });
  EXPECT_THROW(work(), Stopped);
}

/// With `n` = 3 each ends at once. With `very_many` it takes years, or never ends.
struct LongKernel {
  const char* name;
  const char* launch;
  const char* body;
};

const std::array long_kernels = {
    LongKernel{"divergent_while", "threads(64)",
               "var x = gid.x + 1; while x != 0 && (n > 3 || x < 999) { x = x * 5 | 1; } out[gid.x] = x;"},
    LongKernel{"empty_while", "threads(64)", "while n > 3 { } out[gid.x] = 7;"},
    LongKernel{"while_that_continues", "threads(64)",
               "var x = 0; while x < 9 { if n > 3 && gid.x == 33 { continue; } x += 1; } out[gid.x] = x;"},
    LongKernel{"one_long_for", "workgroup(1) threads(1)",
               "var x = 1; for i in 0..u64(n) * u64(n) { x = x * x + u32(i); } out[0] = x;"},
    LongKernel{"nest_of_for", "threads(64)",
               "var x = gid.x; for i in 0..n { for j in 0..n { x = x * x + (i ^ j); } } out[gid.x] = x;"},
    LongKernel{"nest_of_short_for", "threads(64)", R"(var x = gid.x;
      if n > 3 { for a in 0..200 { for b in 0..200 { for c in 0..200 { for d in 0..200 { for e in 0..200 {
        for f in 0..200 { for g in 0..200 { x = x * x + (a ^ b ^ c ^ d ^ e ^ f ^ g); } } } } } } } }
      out[gid.x] = x;)"},
    LongKernel{"huge_grid", "workgroup(1) threads(n, n)", "atomic_add(out[gid.x % 64], gid.y + 1);"},
    LongKernel{"barriers", "workgroup(64) threads(64)", R"(shared s: u32[64]; var x = lid.x;
      for i in 0..u64(n) * u64(n) { s[lid.x] = x; barrier(); x = x * 3 + s[63 - lid.x]; barrier(); }
      out[gid.x] = x;)"},
    LongKernel{"grid_barriers", "workgroup(8) threads(64)",
               "for i in 0..u64(n) * u64(n) { out[gid.x] += u32(i) + 1; grid_barrier(); }"},
    LongKernel{"while_before_a_grid_barrier", "workgroup(8) threads(64)",
               "while n > 3 && gid.x == 60 { } grid_barrier(); out[gid.x] = 1;"},
};

Program program_of(const LongKernel& kernel) {
  return parse(fmt::format("kernel k(n: u32, out: out u32[64]) {} {{ {} }}", kernel.launch, kernel.body));
}

const LongKernel& endless_while = long_kernels[0];

class Stopping : public ::testing::TestWithParam<std::tuple<std::string, u32>> {
 protected:
  static Device open(bool splits = false) {
    return open_device(
        std::get<0>(GetParam()),
        {.threads = std::get<1>(GetParam()), .step_budget = ~u64{0}, .split_grid_barriers = splits});
  }

  static Words short_result(const Program& program) {
    return opened_device("reference").load(program).run(3).get<u32>("out");
  }

  static void expect_stops_and_works_on(const Device& device, const Program& program, u32 passing_polls = 5) {
    const Kernel kernel = device.load(program);
    const Buffer<u32> out = device.allocate<u32>(64);
    expect_stopped([&] { kernel.run(very_many, out); }, passing_polls);
    kernel.run(3, out);
    EXPECT_EQ(out.read(), short_result(program));
  }

  const Device device_ = open();
};

INSTANTIATE_TEST_SUITE_P(On, Stopping,
                         ::testing::Values(std::tuple("reference", 1U), std::tuple("cpu", 1U),
                                           std::tuple("cpu", 3U)),
                         [](const auto& run) {
                           return fmt::format("{}_{}", std::get<0>(run.param), std::get<1>(run.param));
                         });

TEST_P(Stopping, EndsEveryKindOfLongLaunch) {
  for (const LongKernel& kernel : long_kernels) {
    SCOPED_TRACE(kernel.name);
    expect_stops_and_works_on(device_, program_of(kernel));
  }
}

TEST_P(Stopping, EndsSplitLaunches) {
  for (const LongKernel& kernel : long_kernels) {
    SCOPED_TRACE(kernel.name);
    const Program program = program_of(kernel);
    if (program.has_grid_barrier()) expect_stops_and_works_on(open(true), program, 50);
  }
}

TEST_P(Stopping, EndsALoopInAFunctionThatIsCutIntoPieces) {
  std::string body = "var x = gid.x; var i = 0; while n > 3 || i < n { i += 1;";
  for (u32 line = 0; line < 900; ++line) body += fmt::format("x = x * x + (i ^ {});\n", line);
  body += "for j in 0..n { x = x * x + j; } } out[gid.x] = x;";
  expect_stops_and_works_on(device_, program_of({"", "threads(64)", body.c_str()}));
}

TEST_P(Stopping, EndsAFixpointThatNeverConverges) {
  const Kernel count_down =
      device_.load(parse("kernel k(step: u32, x: inout u64[]) { x[gid.x] -= min(x[gid.x], u64(step)); }"));
  const Buffer<u64> x = device_.upload(std::vector{~u64{0}});
  expect_stopped([&] { run_to_fixpoint(count_down, {}, 1, x); }, 100);
  x.write(std::vector<u64>{5});
  EXPECT_EQ(run_to_fixpoint(count_down, {}, 1, x).passes, 6U);
}

TEST_P(Stopping, EndsAStartedListAndSkipsItsLaterCommands) {
  const Buffer<u32> out = device_.allocate<u32>(64);
  const Buffer<u32> later = device_.allocate<u32>(1);
  CommandList list(device_);
  list.launch(device_.load(program_of(endless_while)), very_many, out).fill(later, 1);
  Submission running = list.start();
  expect_stopped([&] { running.wait(); });
  EXPECT_TRUE(running.is_done());
  EXPECT_EQ(later.read(), Words{0});
}

TEST_P(Stopping, EndsAWaitBehindAnotherSubmissionAndLeavesThatRunning) {
  const Buffer<u32> out = device_.allocate<u32>(64);
  const Buffer<u32> later = device_.allocate<u32>(1);
  Submission first =
      CommandList(device_).launch(device_.load(program_of(endless_while)), very_many, out).start();
  Submission second = CommandList(device_).fill(later, 1).start();
  expect_stopped([&] { second.wait(); });
  expect_stopped([&] { later.write(Words{2}); });
  EXPECT_FALSE(first.is_done());
  expect_stopped([&] { first.wait(); });
  EXPECT_EQ(later.read(), Words{0});
}

TEST_P(Stopping, LeavesAnotherThreadsLaunchRunning) {
  const Program program = program_of(endless_while);
  const Kernel kernel = device_.load(program);
  std::atomic<u32> its_polls = 0;
  std::atomic<bool> may_stop = false;
  std::future<void> other = std::async(std::launch::async, [&] {
    const StopWhen stop([&] { return ++its_polls != 0 && may_stop; });
    kernel.run(very_many);
  });
  const auto is_running = [&] {
    for (const u32 seen = its_polls; its_polls < seen + 3;) {
      if (other.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) return false;
    }
    return true;
  };
  EXPECT_TRUE(is_running());
  expect_stops_and_works_on(device_, program);
  EXPECT_TRUE(is_running());
  may_stop = true;
  EXPECT_THROW(other.get(), Stopped);
}

TEST_P(Stopping, AsksTheOuterConditionToo) {
  const Kernel kernel = device_.load(program_of(endless_while));
  expect_stopped([&] {
    const StopWhen never([] { return false; });
    kernel.run(very_many);
  });
}

TEST_P(Stopping, AConditionMayLaunchAndChangeTheRoundingWithoutHarm) {
  const Kernel kernel = device_.load(parse(R"(kernel k(n: u32, out: out f32[128]) workgroup(64) {
    shared s: f32[64];
    var x = f32(gid.x);
    for i in 0..n { s[lid.x] = x; barrier(); x = s[63 - lid.x] / 3.0 + f32(i); barrier(); }
    out[gid.x] = x;
  })"));
  const std::vector<f32> whole = kernel.run(20'000).get<f32>("out");
  const std::vector<f32> brief = kernel.run(2).get<f32>("out");
  u32 polls = 0;
  const StopWhen meddler([&] {
    ++polls;
    EXPECT_EQ(kernel.run(2).get<f32>("out"), brief);
    std::fesetround(FE_UPWARD);
    return false;
  });
  // Other threads may finish both workgroups before this one looks again.
  for (u32 attempt = 0; attempt < 100 && polls <= 1; ++attempt) {
    polls = 0;
    EXPECT_EQ(kernel.run(20'000).get<f32>("out"), whole);
  }
  EXPECT_GT(polls, 1U);
}

TEST_P(Stopping, AConditionMayNotWriteTheResultsOfTheRunningLaunch) {
  const Kernel kernel = device_.load(program_of(endless_while));
  const Buffer<u32> out = device_.allocate<u32>(64);
  const StopWhen meddler([&] { return kernel.run(3, out).size() != 0; });
  EXPECT_EQ(code_of([&] { kernel.run(very_many, out); }), "R006");
}

TEST_P(Stopping, EndsASortAndTheNextIsRight) {
  parallel::Algorithms algorithms(device_);
  const Words sorted = ascending(5'000);
  const Buffer<u32> keys = device_.upload(Words(sorted.rbegin(), sorted.rend()));
  const Buffer<u32> result = device_.allocate<u32>(keys.size());
  CommandList list(device_);
  algorithms.sort(list, keys, result);
  algorithms.sort(list, keys, result);
  expect_stopped([&] { list.submit(); }, 1);
  list.submit();
  EXPECT_EQ(result.read(), sorted);
}

/// Stops the work later and later, until it gets through. After each stop it must still give the same answer.
template <class Work>
void expect_right_after_any_stop(const Work& work) {
  const auto expected = work();
  u32 stops = 0;
  for (u32 passing_polls = 0;; passing_polls += 1 + passing_polls / 2, ++stops) {
    try {
      u32 polls = 0;
      const StopWhen stop([&] { return ++polls > passing_polls; });
      EXPECT_EQ(work(), expected);
      break;
    } catch (const Stopped&) {
      EXPECT_EQ(work(), expected) << "after " << passing_polls << " polls";
    }
  }
  EXPECT_GT(stops, 2U);
}

TEST_P(Stopping, LeavesAGraphUsable) {
  const u32 nodes = device_.traits().kind == DeviceKind::Cpu ? 200'000 : 2'000;
  Words sources = ascending(3 * nodes);
  Words targets = sources;
  for (u32& node : sources) node /= 3;
  for (u32& node : targets) node = node * 0x9E3779B1 % nodes;
  const Graph graph(device_, Adjacency::from_edges(nodes, {.sources = sources, .targets = targets}));
  expect_right_after_any_stop([&] { return graph.distances(Words{1}); });
}

TEST_P(Stopping, LeavesAMatcherUsable) {
  std::string text(device_.traits().kind == DeviceKind::Cpu ? 400'000 : 4'000, ' ');
  for (u32 i = 0; i < text.size(); ++i) text[i] = static_cast<char>('a' + (i * i * 0x9E3779B1 >> 30));
  const std::array patterns = {match::Pattern{.text = "abcd"}, match::Pattern{.text = "a[bc]+d"}};
  match::Matcher matcher(device_, match::PatternSet(patterns));
  expect_right_after_any_stop([&] { return matcher.counts(std::string_view(text)); });
}

// Workgroup 0 ends only once another thread is in the endless loop.
Kernel endless_on_a_worker() {
  return open_device("cpu", {.threads = 2})
      .load(parse(R"(kernel k(has_begun: out u32[1]) workgroup(1) threads(resident) {
    if wid.x == 0 { while atomic_load(has_begun[0]) == 0 { } return; }
    while atomic_exchange(has_begun[0], 1) != 2 { }
  })"));
}

TEST(StoppingWorkers, ReachesOneThatRunsOnWhenTheCallerIsDone) {
  const Kernel kernel = endless_on_a_worker();
  std::array<u32, 1> has_begun{};
  u32 polls = 0;
  const StopWhen stop([&] { return std::atomic_ref(has_begun[0]).load() == 1 && ++polls > 3; });
  EXPECT_THROW(kernel.run(into(has_begun)), Stopped);
}

TEST(StoppingWorkers, AChildThatAConditionForksGetsAnErrorAndNoResults) {
  const Kernel kernel = endless_on_a_worker();
  std::array<u32, 1> has_begun{};
  int child = -1;
  const StopWhen stop([&] {
    if (child < 0 && std::atomic_ref(has_begun[0]).load() == 1) child = fork();
    return child > 0;
  });
  try {
    kernel.run(into(has_begun));
  } catch (const Stopped&) {
    EXPECT_TRUE(succeeded(child));
    return;
  } catch (const Error& error) {
    if (child == 0) _exit(error.code() == "D006" ? 0 : 1);
  }
  if (child == 0) _exit(1);
  FAIL() << "the parent was not stopped";
}

TEST(StoppingWorkers, ATrapEndsTheOtherThreadsLoops) {
  const Kernel kernel = open_device("cpu", {.threads = 2}).load(parse(R"(
    kernel k(has_begun: out u32[1]) workgroup(1) threads(resident) {
      if wid.x == 0 { while atomic_load(has_begun[0]) == 0 { } trap("enough"); }
      while atomic_exchange(has_begun[0], 1) != 2 { }
    })"));
  EXPECT_THAT([&] { kernel.run(); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("enough")));
}

}  // namespace
}  // namespace lockstep::testing
