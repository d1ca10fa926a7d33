// The C++ interface, and real facts.
#include <lockstep/datalog_files.h>
#include <lockstep/stop.h>

#include <filesystem>
#include <fstream>

#include "datalog/engines.h"
#include "helpers/error_code.h"

namespace lockstep::testing {
namespace {

using namespace datalog;

constexpr std::string_view closure = R"(.decl edge, path(from: number, to: number) .decl blocked(node: number)
path(x, y) :- edge(x, y).
path(x, z) :- path(x, y), path(y, z), !blocked(y).
.output path)";

class DatalogUse : public DeviceTest {
 protected:
  static Engine& engine() { return engine_on(GetParam()); }
};
LOCKSTEP_ON_EVERY_DEVICE(DatalogUse);

TEST_P(DatalogUse, RunsOneProgramOnManyInputs) {
  const Rules rules = Rules::parse(closure);
  const std::vector<i64> from = {2, -1};
  const std::vector<f64> to = {3, 2};
  Facts columns(rules);
  columns.add_columns("edge", {from, to});
  Model first = engine().run(std::move(columns));

  Facts resident(rules);
  resident.add_rows("edge", device().upload(std::vector<i32>{7, 8, 7, 8}));
  resident.add("edge", {"8", "9"});
  Model second = engine().run(std::move(resident));
  EXPECT_EQ(first.rows("path").reinterpret<i32>().read(), (std::vector<i32>{-1, 2, -1, 3, 2, 3}));
  EXPECT_EQ(rows_of(second, "path"), "7 8; 7 9; 8 9");
}

TEST_P(DatalogUse, ExplainsWithAProofOfLeastHeight) {
  Model model = run_on(GetParam(), std::string(closure) + " edge(x, x + 1) :- x = range(1, 4). edge(4, 5).");
  EXPECT_EQ(describe(model.explain("path(2, 5)")), R"(path(2, 5)  by line 3
  path(2, 3)  by line 2
    edge(2, 3)  by line 4
  path(3, 5)  by line 3
    path(3, 4)  by line 2
      edge(3, 4)  by line 4
    path(4, 5)  by line 2
      edge(4, 5)  is a fact
    !blocked(4)  holds
  !blocked(3)  holds
)");
  EXPECT_EQ(model.explain("path(1, 5)")[0].height, 4);
  EXPECT_EQ(code_of([&] { model.explain("path(5, 1)"); }), "A014");
  EXPECT_EQ(code_of([&] { model.explain("path(1, x)"); }), "A011");
}

TEST_P(DatalogUse, HasTheRightSizesOnRealFacts) {
  const std::string shared = "../shared/datalog/";
  if (!std::filesystem::exists(shared))
    GTEST_SKIP() << "../shared, which holds the public test files, is absent";
  if (GetParam() == "reference") GTEST_SKIP() << "the interpreter would take minutes";
  const std::vector<std::string> small = {"OL.cedge", "astar-pointers", "gzip-values"};
  std::ifstream answers(shared + "answers.tsv");
  u32 checked = 0;
  for (std::string program, input, sizes, origin;
       std::getline(answers, program, '\t') && std::getline(answers, input, '\t') &&
       std::getline(answers, sizes, '\t') && std::getline(answers, origin);) {
    const bool is_small =
        std::ranges::count(small, input) != 0 || (program == "cliques" && input == "CA-HepTh");
    if (!is_small || (is_software(device()) && program != "cliques")) continue;
    const std::filesystem::path folder = shared;
    const Rules rules = Rules::parse_file(folder / "programs" / (program + ".dl"));
    Facts facts(rules);
    read_facts(facts, folder / "facts" / input);
    Model model = engine().run(std::move(facts));
    std::string printed;
    write_results(model, "-", [&](std::string_view line) { printed += line; });
    std::ranges::replace(printed, '\t', '=');
    std::ranges::replace(printed, '\n', ' ');
    EXPECT_EQ(printed, sizes + " ") << program << " on " << input;
    ++checked;
  }
  EXPECT_GE(checked, 1);
}

TEST(DatalogFacts, ThatDoNotSuitAreRefusedAndAddNothing) {
  Facts facts(Rules::parse(closure));
  const std::vector<i64> large = {1, i64{1} << 31};
  const std::vector<f32> halves = {1, 2.5};
  const std::vector<u32> one = {1};
  EXPECT_EQ(code_of([&] { facts.add_columns("edge", {large, large}); }), "A011");
  EXPECT_EQ(code_of([&] { facts.add_columns("edge", {halves, halves}); }), "A011");
  EXPECT_EQ(code_of([&] { facts.add_columns("edge", {one, halves}); }), "A011");
  EXPECT_EQ(code_of([&] { facts.add("edge", {"1", "one"}); }), "A011");
  EXPECT_EQ(code_of([&] { facts.add("edge", {"1"}); }), "A004");
  EXPECT_EQ(code_of([&] { facts.add("edges", {"1", "2"}); }), "A002");
  EXPECT_EQ(code_of([&] { facts.add_rows("edge", opened_device("cpu").upload(one)); }), "A011");
  facts.add("edge", {"5", "6"});
  Model model = engine_on("cpu").run(std::move(facts));
  EXPECT_EQ(rows_of(model, "path"), "5 6");
}

TEST(DatalogFacts, MayNestToAnyDepth) {
  std::string list;
  for (int i = 0; i < 100'000; ++i) list += "[1, ";
  list += "nil" + std::string(100'000, ']');
  Facts facts(Rules::parse(".type L = [head: number, tail: L] .decl r(l: L)"));
  facts.add("r", {list});
  Model model = engine_on("cpu").run(std::move(facts));
  EXPECT_TRUE(rows_of(model, "r") == list);
}

TEST(DatalogRuns, CanBeStoppedAndReportTheirProgress) {
  const Rules endless = Rules::parse(".decl n(x: number) n(0). n(x + 1) :- n(x). .output n");
  u64 tuples = 0;
  const auto note = [&](const Progress& progress) {
    EXPECT_EQ(progress.relation, "n");
    tuples = progress.tuples;
  };
  {
    const StopWhen stop([&] { return tuples >= 100; });
    EXPECT_THROW(engine_on("cpu").run(Facts(endless), {.progress = note}), Stopped);
  }
  Model model = run_on("cpu", std::string(closure) + " edge(1, 2).");
  EXPECT_EQ(model.size("path"), 1);
}

TEST(DatalogRuns, ComputeWhatWasFreedAgainAndProfileEachRule) {
  const Rules rules = Rules::parse(std::string(closure) + "\nedge(x, x + 1) :- x = range(0, 10).");
  Model model = engine_on("cpu").run(Facts(rules), {.frees_intermediates = true});
  std::vector<std::pair<u32, u64>> tuples_by_line;
  for (const RuleProfile& rule : model.profile())
    tuples_by_line.emplace_back(rule.location.line, rule.tuples);
  EXPECT_EQ(tuples_by_line, (std::vector<std::pair<u32, u64>>{{2, 10}, {3, 45}, {5, 10}}));
  EXPECT_EQ(model.size("edge"), 10);
}

TEST(DatalogRuns, DoWorkInProportionToTheirNewTuples) {
  // Both atoms grow by one tuple a round, and each is searched by an index that must keep up.
  Model model = run_on("cpu", R"(.decl a, b(x: number, y: number) a(0, 0). b(0, 1).
    a(y, y) :- a(x, _), b(x, y), y < 3000. b(x, x + 1) :- a(x, _). .output a)");
  EXPECT_EQ(model.size("a"), 3000);
  for (const RuleProfile& rule : model.profile()) EXPECT_LE(rule.matches, 5 * 3000);
}

}  // namespace
}  // namespace lockstep::testing
