// The random programs themselves, and their shrinking.
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <algorithm>
#include <set>

#include "conform/launch.h"
#include "conform/programs/generate.h"
#include "conform/programs/promise.h"
#include "conform/samples.h"
#include "faulty.h"
#include "ir/fingerprint.h"
#include "ir/structure.h"

namespace lockstep::conform::testing {
namespace {

TEST(RandomPrograms, AreValidAndReachEveryOpAtEveryType) {
  std::set<std::pair<Op, Type>> seen;
  std::set<std::pair<Op, Op>> nestings;
  for (u32 number = 0; number < 2500; ++number) {
    const Program program = random_program(1, number).program;
    ASSERT_NO_THROW(validate(program)) << number;
    const ProgramData& data = program.data();
    const Structure structure(data.rows);
    for (RowId id = 0; id < program.row_count(); ++id) {
      const Row row = program.row(id);
      seen.insert({row.op, info(row.op).types.mask == 0 ? Type::Void : data.operand_type(row)});
      if (structure.parent(id) != no_row) nestings.insert({row.op, data.rows.ops[structure.parent(id)]});
    }
  }
  for (const OpInfo& op : op_table()) {
    EXPECT_TRUE(op.types.mask != 0 || seen.contains({op.op, Type::Void})) << op.name;
    for (const Type type : value_types) {
      if (op.op == Op::LoadWide && size_of(type) == 8) continue;  // Its T is what a byte loads as.
      EXPECT_TRUE(!op.types.contains(type) || seen.contains({op.op, type}))
          << op.name << " " << name_of(type);
    }
  }
  for (const Op op :
       {Op::Barrier, Op::GridBarrier, Op::SubgroupBarrier, Op::Shuffle, Op::DeclareArray, Op::AtomicCas}) {
    for (const Op around : {Op::If, Op::For, Op::Loop})
      EXPECT_TRUE(nestings.contains({op, around})) << info(op).name;
  }
}

TEST(RandomPrograms, KeepThePromiseAndSurvivePrinting) {
  const Device interpreter = open_device("reference");
  u32 finished = 0;
  for (u32 number = 0; number < 150; ++number) {
    const Trial trial = random_program(1, number);
    const Outcome outcome = run_trial(interpreter, trial);
    ASSERT_TRUE(outcome.is_answer()) << number << ": " << outcome.text;
    finished += outcome.is_done() ? 1 : 0;
    EXPECT_TRUE(keeps_promise(interpreter, trial, outcome)) << number;
    EXPECT_EQ(run_trial(interpreter, {parse(print(trial.program)), trial.inputs}), outcome) << number;
  }
  EXPECT_GT(finished, 140) << "a trap hides a program's results";
}

TEST(RandomPrograms, DependOnSeedAndNumberAlone) {
  EXPECT_TRUE(same_program(random_program(5, 9).program, random_program(5, 9).program));
  EXPECT_FALSE(same_program(random_program(5, 9).program, random_program(6, 9).program));
}

TEST(Shrinking, LeavesAFewLinesThatReplay) {
  const std::vector<std::pair<Fault, std::string>> faults = {
      {confusing(Op::Rotl, Op::Rotr), "rotl("},
      {confusing(Op::Continue, Op::Break), "continue;"},
      {confusing(Op::GridBarrier, Op::Barrier), "grid_barrier();"},
  };
  for (const auto& [fault, culprit] : faults) {
    const Device device = faulty_device(fault);
    const TemporaryFolder folder;
    const Report report =
        Suite().run(device, {.threads = 1, .max_failures = 1, .regression_folder = folder.path()});
    ASSERT_EQ(report.failures.size(), 1) << culprit;
    const Failure& failure = report.failures[0];
    EXPECT_THAT(failure.program, ::testing::HasSubstr(culprit));
    EXPECT_LE(std::ranges::count(failure.program, '\n'), 16) << report.to_text();
    EXPECT_EQ(Suite().replay(device, failure.path).failures.size(), 1);
    EXPECT_TRUE(Suite().replay(faulty_device({}), failure.path).passed());
  }
}

TEST(Shrinking, TakesNoProgramThatBreaksThePromise) {
  const Device interpreter = open_device("reference");
  for (const char* source :
       {"kernel k(r: out u32[1]) { r[0] = gid.x; }",
        "kernel k(r: out u32[1]) threads(resident) { atomic_add(r[0], 1); }",
        "kernel k(c: out u32[1], r: out u32[256]) { r[gid.x] = atomic_add(c[0], 1); }"}) {
    const Trial trial{parse(source)};
    EXPECT_FALSE(keeps_promise(interpreter, trial, run_trial(interpreter, trial))) << source;
  }
}

}  // namespace
}  // namespace lockstep::conform::testing
