// Users' specs, chains and laws, the regression folder, shards and reports.
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <set>

#include "conform/specs/builtin.h"
#include "faulty.h"
#include "runtime/codes.h"
#include "support/files.h"

namespace lockstep::conform::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const Device& sound() {
  static const Device device = faulty_device({});
  return device;
}

Spec difference() {
  return scalar_spec("difference", "kernel k(a: u32, b: u32, r: out u32[1]) { r[0] = a - b; }",
                     [](u64 a, u64 b, u64) { return a - b; });
}

/// Looks every byte up in a table.
Spec substitution() {
  Spec spec = kernel_spec(
      "substitution",
      "kernel k(data: in u8[], box: in u8[], r: out u8[len(data)]) { r[gid.x] = box[data[gid.x]]; }",
      [](const Case& test) {
        const ValueList& in = test.inputs;
        return ValueList{tabulate(Type::U8, in[0].size(), [&](u32 i) { return in[1].bits(in[0].bits(i)); })};
      });
  spec.signature.inputs[1].shape = Operand::Shape::Table;
  spec.signature.inputs[1].table = tabulate(Type::U8, 256, [](u32 i) { return i * 37 + 11; });
  return spec;
}

Report run_alone(Spec spec, const Options& options = {.programs = 0}, const Device& device = sound()) {
  Suite suite;
  suite.add(std::move(spec));
  return suite.run(device, options);
}

std::string only_message(const Report& report) {
  return report.failures.size() == 1 && !report.passed() ? report.failures[0].message : report.to_text();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.code()) + " " + error.message();
  }
  return "no error";
}

TEST(StandardSuite, HasASpecForEveryOpAndType) {
  const auto has = [](const std::string& id) {
    return std::ranges::any_of(standard_suite().specs(),
                               [&](const Spec& s) { return (s.id + ".").starts_with(id + "."); });
  };
  for (const OpInfo& op : op_table()) {
    EXPECT_TRUE(has(spec_id(op.op))) << op.name;
    if (op.op == Op::Len || op.op == Op::LoadWide) continue;  // Their ids name the elements.
    for (u32 i = 0; i < type_names.size(); ++i) {
      const auto type = static_cast<Type>(i);
      EXPECT_TRUE(!op.types.contains(type) || has(spec_id(op.op, type))) << spec_id(op.op, type);
    }
  }
}

TEST(Specs, TablesAndByteInputsOfManyLengthsPass) {
  Spec spec = substitution();
  std::set<std::size_t> lengths;
  std::set<u32> workgroups;
  std::set<std::string> generators;
  spec.reference = [&, inner = spec.reference](const Case& test) {
    lengths.insert(test.inputs[0].size());
    workgroups.insert(test.workgroup);
    generators.insert(test.label.substr(0, test.label.find('/')));
    return inner(test);
  };
  EXPECT_TRUE(run_alone(spec).passed());
  EXPECT_THAT(lengths, ::testing::IsSupersetOf({0, 1, 31, 32, 33, 255, 256, 257}));
  EXPECT_THAT(workgroups, ElementsAre(1, 7, 32, 64, 256));
  EXPECT_THAT(generators, ElementsAre("edge", "exhaustive", "length", "pattern", "random"));
}

TEST(Specs, ElementwiseOnesTakeTablesAndLargeLocalArrays) {
  Spec spec = kernel_spec(
      "lookup",
      "kernel k(a: u32, t: in u32[], r: out u32[1]) { var big: u32[3000]; big[a & 3] = t[a & 3]; r[0] = "
      "big[2]; }",
      [](const Case& test) { return ValueList{Values::scalar(test.inputs[0].bits() % 4 == 2 ? 30U : 0U)}; });
  spec.is_elementwise = true;
  spec.workgroups = {32};
  spec.signature.inputs[1] = {"t", Type::U32, Operand::Shape::Table, 0, Values::of<u32>({10, 20, 30, 40})};
  const Report report = run_alone(spec);
  EXPECT_TRUE(report.passed()) << report.to_text();
}

TEST(Specs, ARunnerTakesTheProgramsPlace) {
  Spec spec = substitution();
  spec.workgroups = {256};
  spec.runner = [program = *spec.program](const Device& device, const Case& test) {
    const Results results =
        device.load(program).run(test.inputs[0].to_vector<u8>(), test.inputs[1].to_vector<u8>());
    return ValueList{Values::of(results.get<u8>("r"))};
  };
  spec.program.reset();
  EXPECT_TRUE(run_alone(spec).passed());
  EXPECT_FALSE(
      run_alone(spec, {.programs = 0}, faulty_device(confusing(Op::GlobalId, Op::LocalId))).passed());
}

TEST(Specs, TheOneWrongCaseOfABatchIsNamed) {
  const Device device =
      faulty_device(miscomputing(Op::Sub, Type::U32, "select(a == 507 && b == 32, 0, a - b)"));
  Spec spec = difference();
  spec.version = 3;
  const Report report = run_alone(spec, {.programs = 0}, device);
  ASSERT_EQ(report.failures.size(), 1);
  const Failure& failure = report.failures[0];
  EXPECT_EQ(std::tie(failure.op, failure.version, failure.generator, failure.workgroup, failure.message),
            std::tuple("difference", 3U, "edge", 1U, "faulty gave 0, not 475"));
  EXPECT_EQ(failure.inputs, (ValueList{Values::scalar(507U), Values::scalar(32U)}));
  EXPECT_EQ(failure.expected, ValueList{Values::scalar(475U)});
  EXPECT_EQ(failure.actual, ValueList{Values::scalar(0U)});
}

TEST(Specs, ACaseThatFailsOnlyBesideOthersIsSavedWithItsLaunch) {
  const Device device = faulty_device(miscomputing(Op::Sub, Type::U32, "subgroup_max(a) - b"));
  const TemporaryFolder folder;
  const Report report = standard_suite().run(device, {.ops = "sub.u32", .regression_folder = folder.path()});
  ASSERT_EQ(report.failures.size(), 1);
  EXPECT_EQ(report.failures[0].variant, "as-written");
  EXPECT_LE(report.failures[0].inputs[0].size(), 8);
  EXPECT_EQ(standard_suite().replay(device, report.failures[0].path).failures.size(), 1);
}

TEST(Specs, ContradictionsAreRefused) {
  const std::vector<std::pair<std::function<void(Spec&)>, std::string>> changes = {
      {[](Spec& s) { s.workgroups = {32, 0}; }, "workgroup size"},
      {[](Spec& s) { s.signature.inputs.pop_back(); }, "has a signature of 1 inputs"},
      {[](Spec& s) { s.signature.outputs.push_back(Type::U32); }, "2 outputs"},
      {[](Spec& s) { s.reference = {}; }, "no reference"},
      {[](Spec& s) { s.id = "add.u32"; }, "taken"},
      {[](Spec& s) { s.laws = {{Law::Kind::Involution}}; }, "cannot have the law"},
      {[](Spec& s) { s.program = parse("kernel k(a: u32, b: u32, r: out u32[1]) { r[0] = gid.x; }"); },
       "GlobalId"},
  };
  Suite suite = standard_suite();
  for (const auto& [change, message] : changes) {
    Spec spec = difference();
    change(spec);
    EXPECT_THAT(error_of([&] { suite.add(spec); }), AllOf(HasSubstr("C001"), HasSubstr(message)));
  }
  EXPECT_THAT(error_of([&] { suite.add(Chain{"c", {"add.u32", "sqrt.f32"}}); }),
              HasSubstr("does not take one first"));
  EXPECT_THAT(error_of([&] { suite.add(Chain{"c", {"add.u32", "absent"}}); }), HasSubstr("`absent`"));
}

TEST(Specs, BadCasesAndAnswersNeverPass) {
  const auto giving = [](const ValueList& inputs) {
    return [=](u64, u32) { return std::vector<Case>{{"own/0", inputs}}; };
  };
  const std::vector<std::pair<std::function<void(Spec&)>, std::string>> changes = {
      {[&](Spec& s) { s.generator = giving({Values::zeros(Type::U8, 3)}); }, "has 1 inputs"},
      {[&](Spec& s) {
         s.signature.inputs[0].min_length = 4;
         s.generator = giving({Values::zeros(Type::U8, 3), s.signature.inputs[1].table});
       },
       "do not fit the input `data`"},
      {[](Spec& s) { s.generator = [](u64, u32) { return std::vector<Case>{}; }; }, "no cases"},
      {[](Spec& s) { s.reference = [](const Case&) { return ValueList{}; }; }, "gave 1 outputs, not 0"},
      {[](Spec& s) { s.reference = [](const Case&) { return ValueList{Values::zeros(Type::U8, 1)}; }; },
       "gave 0 bytes"},
      {[](Spec& s) { s.reference = [](const Case&) -> ValueList { throw std::runtime_error("oops"); }; },
       "oops"},
      {[](Spec& s) { s.reference = [](const Case&) -> ValueList { throw "oops"; }; }, "no `std::exception`"},
      {[](Spec& s) {
         s.workgroups = {7};
         s.program =
             parse("kernel k(data: in u8[], box: in u8[], r: out u8[len(data)]) threads(0xFFFFFFFF) {}");
       },
       "V021"},
      {[](Spec& s) {
         s = difference();
         s.reference = [](const Case&) { return ValueList{}; };
       },
       "one element of each"},
  };
  for (const auto& [change, message] : changes) {
    Spec spec = substitution();
    change(spec);
    EXPECT_THAT(only_message(run_alone(spec)), HasSubstr(message));
  }
}

TEST(Specs, AReferenceThatOverrunsFailsItsCase) {
  static std::atomic<bool> is_released = false;
  Spec spec = difference();
  spec.reference = [](const Case&) {
    is_released.wait(false);
    return ValueList{};
  };
  EXPECT_THAT(
      only_message(run_alone(spec, {.programs = 0, .reference_budget = std::chrono::milliseconds(20)})),
      HasSubstr("more than 20 ms"));
  is_released = true;
  is_released.notify_all();
}

TEST(Laws, AFalseOneFailsOnTheDeviceAndReplays) {
  Spec spec = difference();
  spec.laws = {{Law::Kind::Identity, 0}, {Law::Kind::Commutative}};
  Suite suite;
  suite.add(spec);
  const TemporaryFolder folder;
  const Report report = suite.run(sound(), {.programs = 0, .regression_folder = folder.path()});
  ASSERT_THAT(only_message(report), HasSubstr("the law `commutative` does not hold"));
  EXPECT_EQ(only_message(suite.replay(sound(), report.failures[0].path)), report.failures[0].message);
}

TEST(Chains, TheWholeReferenceIsCheckedAndErrorsNameTheStep) {
  Suite suite = standard_suite();
  suite.add(
      Chain{"mine", {"neg.i32", "abs.i32"}, [](const Case& test) { return ValueList{test.inputs[0]}; }});
  EXPECT_THAT(only_message(suite.run(sound(), {.ops = "mine"})), HasSubstr("the whole of `mine`"));

  const Device broken = faulty_device({.program = [](ProgramData& program) {
    if (program.uses(Op::Abs)) throw Error(codes::device_failed, "it broke", "mend it.");
  }});
  EXPECT_EQ(only_message(suite.run(broken, {.ops = "mine"})),
            "step 2 of `mine`, `abs.i32`: faulty failed: it broke (D002)");
}

TEST(Runs, NothingIsNoPass) {
  const Report report = standard_suite().run(sound(), {.ops = "no.such.op"});
  EXPECT_FALSE(report.passed());
  EXPECT_THAT(report.to_text(), HasSubstr("no op matches"));
  EXPECT_THAT(report.to_junit(), HasSubstr("failures=\"1\""));
  EXPECT_EQ(standard_suite().run(sound(), {.ops = "clz.u32, czl.u64"}).warnings,
            std::vector<std::string>{"no op matches `czl.u64`"});
  EXPECT_THAT(error_of([] { standard_suite().run(sound(), {.shard = 3, .shard_count = 2}); }),
              HasSubstr("C003"));
}

TEST(Runs, RefusalsAreListedAndNotCounted) {
  const Device device = faulty_device({.program = [](ProgramData& program) {
    if (program.uses(Op::Sqrt)) throw Error(codes::unsupported_by_device, "no roots", "avoid them.");
  }});
  const Report report = standard_suite().run(device, {.ops = "sqrt.f32,clz.u32"});
  const Report rest = standard_suite().run(sound(), {.ops = "clz.u32"});
  ASSERT_EQ(report.refused.size(), 1);
  EXPECT_EQ(report.refused[0].op, "sqrt.f32");
  EXPECT_EQ(std::tie(report.cases, report.digest, report.passed_ops),
            std::tie(rest.cases, rest.digest, rest.passed_ops));
  EXPECT_FALSE(standard_suite().run(device, {.ops = "sqrt.f32"}).passed());
}

TEST(Runs, TheDigestFollowsResultsAndSeedButNotThreadsOrShards) {
  const Options base{.ops = "clz.*,lane,chain.not_not", .programs = 6};
  const auto run = [&](const std::function<void(Options&)>& change, const Device& device = sound()) {
    Options options = base;
    change(options);
    return standard_suite().run(device, options);
  };
  const Report whole = run([](Options&) {});
  EXPECT_EQ(run([](Options& o) { o.threads = 1; }, open_device("reference")).digest, whole.digest);
  EXPECT_NE(run([](Options& o) { o.seed = 2; }).digest, whole.digest);
  EXPECT_NE(run([](Options& o) { o.max_shrunk = 0; }, faulty_device(confusing(Op::Clz, Op::Ctz))).digest,
            whole.digest);

  u64 cases = 0;
  u64 digest = 0;
  for (const u32 shard : {1U, 2U, 3U}) {
    const Report part = run([&](Options& o) { std::tie(o.shard, o.shard_count) = std::pair(shard, 3); });
    cases += part.cases + part.programs;
    digest ^= std::stoull(part.digest.substr(16), nullptr, 16);
  }
  EXPECT_EQ(cases, whole.cases + 6);
  EXPECT_EQ(digest, std::stoull(whole.digest.substr(16), nullptr, 16));
}

TEST(Runs, LeaveTheKernelCacheAlone) {
  const auto entries = [] {
    return std::ranges::distance(std::filesystem::directory_iterator(getenv("LOCKSTEP_CACHE_DIR")));
  };
  const auto before = entries();
  ASSERT_TRUE(standard_suite().run(sound(), {.ops = "not.bool", .programs = 2}).passed());
  EXPECT_EQ(entries(), before);
  sound().load(*difference().program);
  EXPECT_EQ(entries(), before + 1);
}

TEST(Runs, KeepAProgramOnlyWhileItRuns) {
  const TemporaryFolder folder;
  bool was_kept = false;
  const Device device =
      faulty_device({.program = [&](ProgramData&) { was_kept = !std::filesystem::is_empty(folder.path()); }});
  EXPECT_TRUE(Suite().run(device, {.programs = 1, .running_folder = folder.path()}).passed());
  EXPECT_TRUE(was_kept);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

class Regressions : public ::testing::Test {
 protected:
  Report run(const Device& device, const Spec& spec = difference()) const {
    return run_alone(spec, {.programs = 0, .regression_folder = folder_.path()}, device);
  }

  TemporaryFolder folder_;
  Device wrong_ = faulty_device(confusing(Op::Sub, Op::Add));
  std::string saved_ = run(wrong_).failures.at(0).path;
};

TEST_F(Regressions, AreReplayedFirstAndSavedOnce) {
  const Report again = run(wrong_);
  ASSERT_EQ(again.failures.size(), 2);
  EXPECT_EQ(again.failures[0].path, saved_);
  EXPECT_EQ(again.failures[1].path, saved_);
  const Report mended = run(sound());
  EXPECT_EQ(mended.replayed, 1);
  EXPECT_EQ(mended.digest, run_alone(difference()).digest);
}

TEST_F(Regressions, OfAnOlderSpecAreSetAside) {
  Spec newer = difference();
  newer.version = 2;
  const Report report = run(sound(), newer);
  EXPECT_TRUE(report.passed());
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("now at version 2")));
}

TEST_F(Regressions, ThatAreDamagedAreReportedAndTheRunGoesOn) {
  const std::string text = read_file(saved_);
  const std::vector<std::array<std::string, 3>> edits = {
      {"format: 2", "format: 3", "has format 3"},
      {"workgroup: 1", "workgroup: 0", "its workgroup is 0"},
      {"// op: \"", "// op: ", "`// op:` line is malformed"},
      {"\"elements\":[", "\"elements\":[4294967296,", "not in the range of u32"},
      {"\"elements\":[", "\"elements\":[1,", "do not fit the input"},
      {"inputs: [", "inputs: " + std::string(100'000, '['), "nested too deeply"},
      {text, "", "no `// format:` line"},
  };
  for (const auto& [from, to, message] : edits) {
    std::string damaged = text;
    write_file(saved_, {bytes_of(damaged.replace(damaged.find(from), from.size(), to))});
    const Report report = run(sound());
    EXPECT_TRUE(report.passed());
    EXPECT_THAT(report.warnings, ElementsAre(HasSubstr(message)));
  }
}

TEST_F(Regressions, SurviveAnEditor) {
  std::string text = "\xEF\xBB\xBF\r\n// note: seen on Tuesday\r\n";
  for (const char letter : read_file(saved_))
    text += letter == '\n' ? std::string(" \r\n") : std::string(1, letter);
  write_file(saved_, {bytes_of(text)});
  EXPECT_EQ(run(sound()).replayed, 1);
}

TEST_F(Regressions, InAFolderThatCannotBeWrittenAreReported) {
  const Report report =
      run_alone(difference(), {.programs = 0, .regression_folder = saved_ + "/below"}, wrong_);
  EXPECT_EQ(report.failures.size(), 1);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("cannot list"), HasSubstr("is not saved")));
}

TEST(Reports, KeepUsersTextAsText) {
  Spec spec = difference();
  spec.id = "../<a&\"b\">";
  spec.reference = [](const Case&) -> ValueList { throw std::runtime_error("\x1b[2J\xff]]>\nkernel"); };
  const TemporaryFolder folder;
  const Report report = run_alone(spec, {.programs = 0, .regression_folder = folder.path()});
  EXPECT_EQ(std::filesystem::path(report.failures.at(0).path).parent_path(), folder.path());
  EXPECT_THAT(report.to_text(), AllOf(HasSubstr("\\x1B[2J"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(report.to_json(),
              AllOf(HasSubstr(R"("op":"../<a&\"b\">")"), HasSubstr(R"(\u001b[2J\ufffd]]>\nkernel)")));
  EXPECT_THAT(report.to_junit(),
              AllOf(HasSubstr("../&#60;a&#38;&#34;b&#34;&#62;"), HasSubstr("\\x1B[2J\\xFF]]&#62;")));
}

}  // namespace
}  // namespace lockstep::conform::testing
