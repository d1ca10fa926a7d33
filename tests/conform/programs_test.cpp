// The random programs themselves, and their shrinking.
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <algorithm>
#include <set>

#include "conform/launch.h"
#include "conform/programs/generate.h"
#include "conform/programs/idioms.h"
#include "conform/programs/promise.h"
#include "conform/programs/shrink.h"
#include "conform/programs/source.h"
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

// Peephole optimizers go wrong on these, and lavapipe 22.3 did on one.
TEST(RandomPrograms, FeedConversionsAndNarrowLoadsToOpsWithConstantsAtTheQuickLevel) {
  std::set<std::tuple<Type, Type, bool>> seen;  // From, to, and whether the op compares.
  for (u32 number = 0; number < 250; ++number) {
    const Program program = random_program(1, number).program;
    const ProgramData& data = program.data();
    for (RowId id = 0; id < program.row_count(); ++id) {
      const Row row = program.row(id);
      if (info(row.op).group != OpGroup::Arithmetic || row.operand_count() != 2 ||
          !data.constant(row.operands[1]))
        continue;
      const Row first = program.row(row.operands[0]);
      if (first.op != Op::Convert && first.op != Op::Load) continue;
      const Type from = first.op == Op::Load ? data.symbols[first.symbol()].type : data.operand_type(first);
      seen.insert({from, first.type, row.type == Type::Bool});
    }
  }
  using enum Type;
  for (const auto& [from, to] : {std::pair{I32, I64},
                                 {I32, U64},
                                 {U32, I64},
                                 {U32, U64},
                                 {I32, F32},
                                 {U32, F32},
                                 {F32, F64},
                                 {U8, U32},
                                 {I8, I32},
                                 {U16, U32},
                                 {I16, I32}}) {
    for (const bool compares : {false, true})
      EXPECT_TRUE(seen.contains({from, to, compares}))
          << name_of(from) << " " << name_of(to) << " " << compares;
  }
}

TEST(RandomPrograms, CanHoldEveryIdiomAtEveryType) {
  for (const Type type : std::span(value_types).subspan(1)) {
    Draft draft(1, "idioms");
    draft.data.threads.axes = {size_from(Op::Const, 1)};
    const SymbolId scalar = draft.add_input(SymbolKind::Scalar, Values::zeros(type, 1));
    const Term operand = draft.emit(Op::Scalar, {}, scalar);
    EXPECT_GT(idiom_names(type).size(), 40);
    for (const std::string& name : idiom_names(type))
      EXPECT_EQ(draft.data.rows.types[write_idiom(draft, name, {operand, operand, operand}).row], type)
          << name;
    EXPECT_NO_THROW(validate(draft.finish().program)) << name_of(type);
  }
}

TEST(RandomPrograms, KeepThePromiseAndSurvivePrinting) {
  const Device interpreter = open_device("reference");
  u32 finished = 0;
  for (u32 number = 0; number < 150; ++number) {
    const Trial trial = random_program(1, number);
    Outcome outcome = run_trial(interpreter, trial);
    ASSERT_TRUE(outcome.is_answer()) << number << ": " << outcome.text;
    finished += outcome.is_done() ? 1 : 0;
    EXPECT_TRUE(keeps_promise(interpreter, trial, outcome)) << number;
    // A printed program has no functions left for a failure to name.
    outcome.text = outcome.text.substr(0, outcome.text.find(" (in the call of"));
    EXPECT_EQ(run_trial(interpreter, {parse(print(trial.program)), trial.inputs}), outcome) << number;
  }
  EXPECT_GT(finished, 140) << "a trap hides a program's results";
}

TEST(RandomPrograms, UseEveryFormOfTheLanguageAndEndInEveryWay) {
  const Device interpreter = open_device("reference");
  std::string sources;
  std::string endings;
  u32 finished = 0;
  for (u32 number = 0; number < 300; ++number) {
    const auto [source, trial] = random_source_program(1, number);
    const Outcome outcome = run_trial(interpreter, trial);
    ASSERT_TRUE(outcome.is_answer()) << outcome.text << "\n" << source;
    EXPECT_THAT(outcome.printed, ::testing::Not(::testing::HasSubstr("is full"))) << source;
    sources += source;
    endings += outcome.text + (outcome.printed.empty() ? "" : "printed");
    finished += outcome.is_done() ? 1 : 0;
  }
  for (const char* form :
       {"struct ", "packed ",  "strided ",     "in bool[",  "in mat<",         "[,,,]",           "shared ",
        " over(",  " checked", " step -",      "x: inout ", "given: Record",   "[i64(",           "[u64(",
        "[i32(",   "inverse(", "lower_bound(", "morton2(",  "workgroup_scan<", "hash_set_insert("})
    EXPECT_TRUE(sources.find(form) != std::string::npos) << form;
  for (const char* ending : {"is outside axis", "an assertion failed", "printed"})
    EXPECT_TRUE(endings.find(ending) != std::string::npos) << ending;
  EXPECT_GT(finished, 240) << "a failure hides a program's results";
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

TEST(Shrinking, KeepsTheShapesAndTheLinesOfAProgramThatPrints) {
  const Device device = faulty_device(confusing(Op::Rotl, Op::Rotr));
  const Trial trial{
      parse("kernel k(a: in u32[,]) over(i < len(a, 0), j < len(a, 1)) { print(rotl(a[i, j], 1)); }"),
      {Values::of<u32>({2, 4}), Values::scalar(1U), Values::scalar(2U)}};
  const Device interpreter = open_device("reference");
  EXPECT_EQ(run_trial(interpreter, trial).printed, "4\n8\n");
  EXPECT_EQ(run_trial(device, trial).printed, "1\n2\n");
  const auto differs = [&](const Trial& candidate) {
    const Outcome expected = run_trial(interpreter, candidate);
    return expected.is_answer() && run_trial(device, candidate) != expected;
  };
  const Trial shrunk = shrink(trial, differs);
  EXPECT_LT(shrunk.program.row_count(), trial.program.row_count());
  EXPECT_TRUE(differs({parse(print(shrunk.program)), shrunk.inputs}));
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
