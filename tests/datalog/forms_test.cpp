// Inputs large enough for packed columns, sorted rows, ranks and walks. Each is held against another way to
// the same rows, or against a count.
#include <fmt/core.h>

#include "datalog/engines.h"

namespace lockstep::testing {
namespace {

using namespace datalog;

class DatalogForms : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (GetParam() == "reference") GTEST_SKIP() << "the interpreter would take minutes";
  }

  static u64 matches_of(const Model& model) {
    u64 matches = 0;
    for (const RuleProfile& rule : model.profile()) matches += rule.matches;
    return matches;
  }
};
LOCKSTEP_ON_EVERY_DEVICE(DatalogForms);

TEST_P(DatalogForms, ComparisonsSearchSortedRows) {
  Model model = run_on(GetParam(), R"(
    .decl n(x: number) n(3 * range(-1000, 1000)).
    .decl tagged(tag: number, x: float) tagged(x % 2, to_float(x)) :- n(x).
    .decl near, next, previous, rank(a: number, b: number)
    near(a, b) :- n(a), n(b), a < b, b <= a + 6.
    next(a, b) :- n(a), b = min x : { n(x), x > a }.
    previous(a, b) :- n(a), b = max x : { n(x), x <= a - 1 }.
    rank(a, r) :- n(a), r = count : { n(x), x < a }.
    .decl has_more, wrong(a: number)
    has_more(a) :- n(a), n(b), b > a.
    .decl close(a: float, b: float)
    close(a, b) :- tagged(t, a), tagged(t, b), a <= b, b < a + 7.
    wrong(a) :- next(a, b), b != a + 3; previous(a, b), b != a - 3; rank(a, r), r != a / 3 + 1000.
    .output near, has_more, close, wrong)");
  EXPECT_EQ(model.size("near"), 1999 + 1998);
  EXPECT_EQ(model.size("next"), 1999);
  EXPECT_EQ(model.size("previous"), 1999);
  EXPECT_EQ(model.size("rank"), 2000);
  EXPECT_EQ(model.size("has_more"), 1999);
  EXPECT_EQ(model.size("close"), 2 * 2000 - 3);
  EXPECT_EQ(rows_of(model, "wrong"), "");
  EXPECT_LT(matches_of(model), 200'000);
}

TEST_P(DatalogForms, RecordsAreSearchedByTheirFields) {
  Model model = run_on(GetParam(), R"(
    .type Step = Load {from: number, to: number} | Store {from: number, to: number}
    .decl step, chain(s: Step) .decl through(a: number, c: number)
    step($Load(x, x + 1)), step($Store(x, x + 1)) :- x = range(0, 2000).
    through(a, c) :- step($Store(a, b)), step($Load(b, c)).
    chain($Load(1990, 1991)).
    chain($Load(a, c)) :- chain($Load(a, b)), step($Store(b, c)).
    .output through, chain)");
  EXPECT_EQ(model.size("through"), 1999);
  EXPECT_EQ(model.size("chain"), 10);
  EXPECT_LT(matches_of(model), 60'000);
  EXPECT_EQ(model.explain("through(5, 7)").size(), 3);
}

TEST_P(DatalogForms, MasksCarryManyValuesThroughARule) {
  Model model = run_on(GetParam(), R"(
    .decl edge, killed, live, below(a: number, b: number)
    edge(p, p + 1) :- p = range(0, 39).
    killed(v, (v + 2000) % 40) :- v = range(-2000, 2000), v % 4 = 0.
    live(v, 0) :- v = range(-2000, 2000).
    live(v, q) :- live(v, p), edge(p, q), !killed(v, q), v != q.
    below(v, p) :- live(v, p), v <= p, -5 < v.
    .decl total(p: number, n: number, sum: number)
    total(p, count : live(_, p), sum v : live(v, p)) :- edge(_, p).
    .output live)");
  EXPECT_LT(2 * matches_of(model), model.size("live"));
  u64 below = 5;
  std::string totals;
  for (i32 p = 1; p < 40; ++p) {
    i32 count = 0;
    i32 sum = 0;
    for (i32 v = -2000; v < 2000; ++v) {
      const i32 kill = v % 4 == 0 ? (v + 2000) % 40 : 0;
      if ((kill > 0 && kill <= p) || (v > 0 && v <= p)) continue;
      ++count;
      sum += v;
      below += v > -5 && v <= p ? 1 : 0;
    }
    totals += fmt::format("{}{} {} {}", p == 1 ? "" : "; ", p, count, sum);
  }
  EXPECT_EQ(rows_of(model, "total"), totals);
  EXPECT_EQ(model.size("below"), below);
}

TEST_P(DatalogForms, ScatteredValuesComeBackAsThemselves) {
  const Rules rules = Rules::parse(R"(.decl edge, two(a: number, b: number) .decl end(a: number)
    two(a, c) :- edge(a, b), edge(b, c), a < c.
    end(b) :- edge(_, b), !edge(b, _).)");
  for (const i32 gap : {3, 700'001}) {
    std::vector<i32> from;
    std::vector<i32> to;
    std::vector<i32> expected;
    for (i32 i = -1500; i < 1500; ++i) {
      from.push_back(i * gap);
      to.push_back((i + 1) * gap);
      if (i < 1499) expected.insert(expected.end(), {i * gap, (i + 2) * gap});
    }
    Facts facts(rules);
    facts.add_columns("edge", {from, to});
    facts.add_rows("edge", device().upload(std::vector<i32>{1, 0}));
    expected.insert(expected.begin() + 3002, {1, gap});
    Model model = engine_on(GetParam()).run(std::move(facts));
    EXPECT_EQ(model.rows("two").reinterpret<i32>().read(), expected);
    EXPECT_EQ(describe(model.explain(fmt::format("end({})", 1500 * gap))),
              fmt::format("end({0})  by line 3\n  edge({1}, {0})  is a fact\n  !edge({0}, _)  holds\n",
                          1500 * gap, 1499 * gap));
    EXPECT_THROW(model.explain("end(2)"), Error);
  }
}

TEST(DatalogRuns, ScanALargeRelationForAFewTuplesAndThenIndexIt) {
  Model model = run_on("cpu", R"(.decl edge(a: number, b: number) .decl reached(a: number)
    edge(a, a + 20000) :- a = range(0, 300000).
    reached(7).
    reached(b) :- reached(a), edge(a, b). .output reached)");
  EXPECT_EQ(model.size("reached"), 16);
  EXPECT_GT(model.profile().back().matches, 300'000);
  EXPECT_LT(model.profile().back().matches, 9 * 300'000);
}

TEST_P(DatalogForms, AThinRecursionTakesFewLaunches) {
  u64 launches = 0;
  const Rules rules = Rules::parse(R"(.decl edge(a: number, b: number) .decl reached(a: number)
    edge(a, a + 1) :- a = range(0, 40000).
    reached(range(0, -17000)).
    reached(b) :- reached(a), edge(a, b). .output reached)");
  Model model = engine_on(GetParam()).run(Facts(rules), {.progress = [&](const Progress&) { ++launches; }});
  EXPECT_EQ(model.size("reached"), 57000);
  EXPECT_LT(launches, 8000);
}

}  // namespace
}  // namespace lockstep::testing
