// Whole programs, random ones and the optimizer's own, under every schedule.
#include <fmt/core.h>
#include <lockstep/text.h>

#include "backends/reference/backend.h"
#include "backends/reference/interpreter.h"
#include "conform/launch.h"
#include "conform/programs/generate.h"
#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "ir/fingerprint.h"
#include "optimizer/pipeline.h"
#include "optimizer/samples.h"

namespace lockstep::optimizer {
namespace {

using testing::code_of;

using testing::have_same_rows;

const Device& interpreter() { return testing::opened_device("reference"); }

Program optimized(const Program& program, Passes passes = Passes::all()) {
  static Optimizer optimizer(interpreter());
  return optimizer.run(program, passes).program;
}

Program optimized_by(Pipeline& pipeline, const Program& program) {
  OptimizerStats stats;
  return apply(program, pipeline.run(program.data(), Passes::all(), stats));
}

/// Has wide levels, a chain, and one value in many blocks.
Program generated_program(u32 size) {
  std::string source = "kernel generated(a: in u32[], out: inout u32[]) {\nvar v = gid.x;\nvar w = 0;\n";
  for (u32 i = 0; i < size; ++i) {
    source += fmt::format("v = (v ^ a[{0} % 7]) * 3 + 0;\nif a[{0}] > 1 + 1 {{ w += lane * 5; }}\n", i);
    source += fmt::format("out[{0}] = a[{0}] * 4 + (lid.x ^ a[{0}] ^ lid.x);\n", i);
  }
  return parse(source + "out[0] = v + w;\n}");
}

void expect_the_interpreters_output(Pipeline& pipeline, u32 random_programs, u32 generated_size) {
  std::vector<Program> programs = {generated_program(generated_size),
                                   parse("kernel empty(a: inout u32[]) {}")};
  for (u32 number = 0; number < random_programs; ++number)
    programs.push_back(conform::random_program(2, number).program);
  for (const Program& program : programs)
    EXPECT_TRUE(have_same_rows(optimized_by(pipeline, program), optimized(program))) << print(program);
}

TEST(OptimizedPrograms, KeepTheirResultsAndAreFixpoints) {
  for (u32 number = 0; number < 96; ++number) {
    conform::Trial trial = conform::random_program(1, number);
    const conform::Outcome expected = conform::run_trial(interpreter(), trial);
    const Program written = trial.program;
    Passes some{};
    some.mask = 2 * (number % 31 + 1);
    for (const Passes passes : {Passes::all(), some}) {
      SCOPED_TRACE(fmt::format("program {}, passes {:#b}", number, passes.mask));
      trial.program = optimized(written, passes);
      EXPECT_TRUE(conform::run_trial(interpreter(), trial) == expected);
      EXPECT_TRUE(have_same_rows(optimized(trial.program, passes), trial.program));
    }
    const std::string text = print(optimized(parse(print(written))));
    EXPECT_EQ(print(optimized(parse(text))), text) << number;
  }
}

TEST(OptimizedPrograms, FollowAChainOfConstantBranchesInOneRound) {
  std::string source = "kernel k(out: out u32[1]) {\nvar v = 0;\n";
  for (u32 i = 0; i < 200; ++i) source += fmt::format("if v == {0} {{ v += 1; }} else {{ v = gid.x; }}\n", i);
  const Optimized result = Optimizer(interpreter()).run(parse(source + "out[0] = v;\n}"));
  EXPECT_TRUE(same_program(result.program, parse("kernel k(out: out u32[1]) { out[0] = 200; }")));
  EXPECT_EQ(result.stats.rounds, 2);  // The second finds nothing.
}

class OptimizerDevices : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(OptimizerDevices);

TEST_P(OptimizerDevices, GiveTheSameOutput) {
  Pipeline pipeline(device());
  if (testing::is_software(device())) return expect_the_interpreters_output(pipeline, 10, 200);
  expect_the_interpreters_output(pipeline, 30, device().traits().kind == DeviceKind::Gpu ? 10'000 : 200);
}

constexpr Schedule in_waves{.group = 32, .groups = 2, .least_progress = 12, .stretch = 40};

TEST(OptimizerSchedules, WavesGiveTheSameOutputInAShuffledOrder) {
  Pipeline pipeline(Device(reference::make_backend(
                        {},
                        [](const reference::Job& job) {
                          reference::interpret(job, {.order = reference::Schedule::Order::Shuffled});
                        })),
                    in_waves);
  expect_the_interpreters_output(pipeline, 8, 30);
}

TEST(OptimizerSchedules, SingleLaunchesGiveTheSameOutput) {
  Pipeline pipeline(open_device("reference", {.split_grid_barriers = true}), in_waves);
  expect_the_interpreters_output(pipeline, 2, 10);
}

TEST(OptimizerSchedules, HashCollisionsChangeNothing) {
  Pipeline pipeline(interpreter(), {.hash_mask = 0});
  expect_the_interpreters_output(pipeline, 8, 10);
}

TEST(OptimizerSchedules, TheOptimizedOptimizerGivesTheSameOutput) {
  for (Schedule schedule : {Schedule{}, in_waves}) {
    schedule.prepare = [](const Program& kernel) {
      Program result = optimized(kernel);
      EXPECT_LT(result.row_count(), kernel.row_count()) << kernel.name();
      return result;
    };
    Pipeline pipeline(interpreter(), schedule);
    expect_the_interpreters_output(pipeline, 4, 10);
    kit::KernelSet kernels(interpreter(), kernel_library(every_type));
    const Program own_kernel =
        kernels.get(passes_file, schedule.group == 1 ? "find_values" : "search_neighbours", {in_waves.group})
            .program();
    EXPECT_TRUE(have_same_rows(optimized_by(pipeline, own_kernel), optimized(own_kernel)));
  }
}

TEST(OptimizerResults, AnUnconvergedSearchIsAnError) {
  Pipeline pipeline(interpreter(), {.most_hops = 3});
  EXPECT_EQ(code_of([&] { optimized_by(pipeline, generated_program(10)); }), "O001");
}

TEST(OptimizerResults, AreCheckedAgainstEachOther) {
  const Program program = parse("kernel k(a: inout u32[]) { a[0] = gid.x * 3; let unused = a[1]; }");
  const auto with_ops_changed = [&](void (*change)(std::span<std::byte> ops)) {
    Pipeline pipeline(Device(reference::make_backend({}, [&](const reference::Job& job) {
      reference::interpret(job);
      if (job.code.program.name() != "sweep") return;
      change({job.parameters[job.code.program.find_parameter("ops").value()].data, program.row_count()});
    })));
    OptimizerStats stats;
    return code_of([&] { apply(program, pipeline.run(program.data(), {Pass::Dead}, stats)); });
  };
  EXPECT_EQ(with_ops_changed([](std::span<std::byte>) {}), "no error");
  EXPECT_EQ(with_ops_changed([](std::span<std::byte> ops) { ops[0] = std::byte{removed_op}; }), "O002");
  EXPECT_EQ(with_ops_changed([](std::span<std::byte> ops) { std::swap(ops[1], ops.back()); }), "O002");
}

TEST(Compile, OptimizesWhatPaysOrWhatItIsTold) {
  const Device& cpu = testing::opened_device("cpu");
  const auto redundant = [](u32 statements) {
    std::string source = "kernel k(a: in u32[], out: out u32[len(a)]) {\nvar v = a[gid.x];\n";
    for (u32 i = 0; i < statements; ++i) source += "v = v + 1;\n";
    return parse(source + "out[gid.x] = v;\n}");
  };
  const Program small = redundant(3);
  const Program large = redundant(3000);
  EXPECT_TRUE(same_program(compile(cpu, small).program(), small));
  EXPECT_TRUE(same_program(compile(cpu, small, Optimize::Always).program(), optimize(small)));
  EXPECT_TRUE(same_program(compile(cpu, large, Optimize::Never).program(), large));
  EXPECT_TRUE(same_program(compile(interpreter(), large, Optimize::Always).program(), large));
  for (const char* cache : {"empty", "filled"}) {
    const Kernel kernel = compile(cpu, large);
    EXPECT_LT(kernel.program().row_count(), 10) << cache;
    EXPECT_EQ(kernel.run(std::vector<u32>{1, 2}).get<u32>("out"), (std::vector<u32>{3001, 3002})) << cache;
  }
}

}  // namespace
}  // namespace lockstep::optimizer
