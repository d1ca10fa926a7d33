// The meaning of each feature, on every device.
#include <fmt/core.h>

#include "datalog/engines.h"

namespace lockstep::testing {
namespace {

class DatalogLanguage : public DeviceTest {
 protected:
  /// The rows of the relation `r`.
  static std::string result_of(std::string_view source, u32 word_bits = 32) {
    datalog::Model model = run_on(GetParam(), source, word_bits);
    return rows_of(model, "r");
  }

  /// Each case is an expression of this type, and its values.
  static void expect_values(std::string_view type,
                            const std::vector<std::pair<const char*, const char*>>& cases,
                            u32 word_bits = 32) {
    for (const auto& [expression, values] : cases)
      EXPECT_EQ(result_of(fmt::format(".decl r(x: {}) r({}).", type, expression), word_bits), values)
          << expression;
  }
};
LOCKSTEP_ON_EVERY_DEVICE(DatalogLanguage);

TEST_P(DatalogLanguage, ComputesWithIntegers) {
  expect_values("number", {{"1 + 2 * 3 - 4", "3"},
                           {"-7 / 2", "-3"},
                           {"-7 % 2", "-1"},
                           {"1 / 0", ""},
                           {"1 % 0", ""},
                           {"2 ^ 3 ^ 2", "512"},
                           {"-2 ^ 2", "-4"},
                           {"2 ^ -1", "0"},
                           {"(-1) ^ -3", "-1"},
                           {"2147483647 + 1", "-2147483648"},
                           {"0xFFFFFFFF", "-1"},
                           {"0b101 bor 2 band 3", "7"},
                           {"bnot 5 bxor 1", "-5"},
                           {"-8 bshr 1", "-4"},
                           {"-8 bshru 28", "15"},
                           {"1 bshl 33", "2"},
                           {"2 land 3", "1"},
                           {"0 lor 0", "0"},
                           {"2 lxor 3", "0"},
                           {"lnot 0", "1"},
                           {"min(3, -1, 2)", "-1"},
                           {"max(3, -1, 7)", "7"},
                           {"to_number(-2.7)", "-2"},
                           {"range(3, 0)", "1; 2; 3"},
                           {"range(0, 7, 3)", "0; 3; 6"},
                           {"range(0, 7, -1)", ""}});
  expect_values("unsigned", {{"0 - 1", "4294967295"},
                             {"4294967295 / 2", "2147483647"},
                             {"max(1, 4000000000)", "4000000000"},
                             {"0x80000000 bshr 31", "1"},
                             {"range(2u, 0u)", "1; 2"},
                             {"as(-1 + to_number(0), unsigned)", "4294967295"}});
}

TEST_P(DatalogLanguage, ComputesWithFloats) {
  expect_values("float", {{"1 / 4", "0.25"},
                          {"0.1 + 0.2", "0.300000012"},
                          {"-1.5 * 0", "0"},
                          {"1 / 0", "inf"},
                          {"min(1.5, -2)", "-2"},
                          {"to_float(3u)", "3"},
                          {"range(1, -0.5, -0.5)", "0; 0.5; 1"},
                          {"range(-1.5, 1)", "-1.5; -0.5; 0.5"}});
  if (!is_software(device())) expect_values("float", {{"2 ^ 0.5", "1.41421354"}});
}

TEST_P(DatalogLanguage, HasValuesOf64Bits) {
  expect_values("number",
                {{"2147483647 + 1", "2147483648"},
                 {"1 bshl 40", "1099511627776"},
                 {"range(-5000000000, 1, 5000000000)", "-5000000000; 0"}},
                64);
  expect_values("float", {{"0.1 + 0.2", "0.30000000000000004"}}, 64);
  EXPECT_EQ(result_of(".type P = [a: number, b: symbol] .decl p(x: P) p([5000000000, \"x\"]). .decl r(x: P) "
                      "r([a + 1, b]) :- p([a, b]).",
                      64),
            "[5000000001, x]");
}

TEST_P(DatalogLanguage, HasStringFunctions) {
  expect_values("symbol", {{R"(cat("a", "b", "c"))", "abc"},
                           {R"("a" + to_string(-1))", "a-1"},
                           {"to_string(1.5)", "1.500000"},
                           {R"(substr("hello", 1, 3))", "ell"},
                           {R"(substr("hello", 3, 9))", "lo"},
                           {R"(min("b", "a"))", "a"},
                           {R"("say \"x\"")", "say \"x\""}});
  expect_values("number",
                {{R"(strlen("four"))", "4"}, {R"(to_number("-12"))", "-12"}, {R"(to_number("x"))", ""}});
  const std::string words = R"(.decl w, r(x: symbol) w("pear"). w("apple"). w("fig"). )";
  EXPECT_EQ(result_of(words + R"(r(x) :- w(x), x < "g".)"), "apple; fig");
  EXPECT_EQ(result_of(words + R"(r(x) :- w(x), match("[a-f].*e", x).)"), "apple");
  EXPECT_EQ(result_of(words + R"(r(x) :- w(x), !match("p", x), !contains("pp", x).)"), "pear; fig");
  datalog::Model model = run_on(GetParam(), words + R"(r(x) :- w(x), match("[", x). .output r)");
  EXPECT_THAT(model.warnings(), ::testing::ElementsAre(::testing::HasSubstr("the pattern `[` is invalid")));
}

TEST_P(DatalogLanguage, NumbersNewValuesInTheOrderOfTheirOperands) {
  EXPECT_EQ(result_of(R"(.decl s(n: number, x: symbol) s(n, to_string(n)) :- n = range(0, 3000).
                         .decl r(n: number) r(ord(x) - n) :- s(n, x).)"),
            "0");
  EXPECT_EQ(result_of(R"(.type P = [n: number] .decl s(x: P) s([n]) :- n = range(3000, 0).
                         .decl r(n: number) r(ord(x) - 2 * n) :- s(x), x = [n].)"),
            "-1");
}

TEST_P(DatalogLanguage, HasDisjunctionsSeveralHeadsAndNegatedGroups) {
  EXPECT_EQ(result_of(R"(.decl n, r, s(x: number) n(range(0, 6)).
                         r(x), s(x + 10) :- n(x), (x = 0; x > 2, !(x = 4; !n(x + 1))).
                         r(x) :- s(x), true. r(9) :- false.)"),
            "0; 3; 10; 13");
}

TEST_P(DatalogLanguage, Aggregates) {
  const std::string sales = R"(.decl sale(shop: symbol, day: number, n: number)
      sale("a", 1, 5). sale("a", 2, 5). sale("a", 3, -1). sale("b", 1, 7). .decl shop(s: symbol) shop("a"). shop("b"). shop("c").)";
  const std::string by_shop = sales + ".decl r(s: symbol, n: number) ";
  EXPECT_EQ(result_of(by_shop + "r(s, count : sale(s, _, _)) :- shop(s)."), "a 3; b 1; c 0");
  EXPECT_EQ(result_of(by_shop + "r(s, sum n : sale(s, _, n)) :- shop(s)."), "a 9; b 7; c 0");
  EXPECT_EQ(result_of(by_shop + "r(s, min n : sale(s, _, n)) :- shop(s)."), "a -1; b 7");
  EXPECT_EQ(result_of(by_shop + "r(s, to_number(mean n : sale(s, _, n))) :- shop(s)."), "a 3; b 7");
  EXPECT_EQ(result_of(by_shop + "r(s, sum n : { sale(s, _, n), shop(s) }) :- shop(s)."), "a 4; b 7; c 0")
      << "`_` in a join";
  EXPECT_EQ(result_of(by_shop + "r(s, m) :- m = max n : { sale(s, _, n) }."), "b 7") << "a witness";
  EXPECT_EQ(result_of(by_shop + "r(s, m) :- m = max t : { shop(s), t = sum n : sale(s, _, n) }."), "a 9")
      << "nested";
  EXPECT_EQ(result_of(sales + ".decl r(d: number) r(0). r(d + count : sale(_, d + 1, _)) :- r(d)."),
            "0; 2; 3");
}

TEST_P(DatalogLanguage, SumsFloatsExactly) {
  EXPECT_EQ(
      result_of(
          R"(.decl v(i: number, x: float) v(-1, 1.0e30). v(-2, -1.0e30). v(i, 0.25) :- i = range(0, 1000).
                         .decl r(sum: float, least: float) r(sum x : v(_, x), min x : { v(_, x), x > -1 }).)"),
      "250 0.25");
}

TEST_P(DatalogLanguage, HasRecordsAndAlgebraicTypes) {
  EXPECT_EQ(result_of(R"(.type List = [head: number, tail: List] .decl r(l: List)
                         r(nil). r([1, nil]). r([n + 1, l]) :- r(l), l = [n, _], n < 3.)"),
            "nil; [1, nil]; [2, [1, nil]]; [3, [2, [1, nil]]]");
  EXPECT_EQ(
      result_of(R"(.type E = Zero {} | Leaf {n: number} | Add {a: E, b: E}
                         .decl e(x: E) e($Add($Leaf(2), $Add($Zero, $Leaf(3)))). e(a), e(b) :- e($Add(a, b)).
                         .decl r(x: E, n: number) r($Zero(), 0). r($Leaf(n), n) :- e($Leaf(n)).
                         r($Add(a, b), m + n) :- e($Add(a, b)), r(a, m), r(b, n).)"),
      "$Leaf(2) 2; $Zero 0; $Leaf(3) 3; $Add($Zero, $Leaf(3)) 3; $Add($Leaf(2), $Add($Zero, $Leaf(3))) 5");
}

TEST_P(DatalogLanguage, HasComponents) {
  EXPECT_EQ(
      result_of(
          R"(.comp Graph<T> { .decl edge(a: T, b: T) .decl link(a: T, b: T) overridable link(a, b) :- edge(a, b). }
                         .comp Backward<T> : Graph<T> { .override link link(b, a) :- edge(a, b). }
                         .comp Both<G> { .init inner = G<Node> inner.edge(1, 2). }
                         .type Node <: number .init one = Both<Graph> .init two = Both<Backward>
                         .decl r(a: number, b: number) r(a, b) :- one.inner.link(a, b). r(a + 10, b) :- two.inner.link(a, b).)"),
      "1 2; 12 1");
}

TEST_P(DatalogLanguage, ClosesAnEquivalence) {
  EXPECT_EQ(
      result_of(".decl r(a: number, b: number) eqrel r(1, 2). r(5, 5). r(3, b) :- r(b, 1), b > 1, b < 3."),
      "1 1; 1 2; 1 3; 2 1; 2 2; 2 3; 3 1; 3 2; 3 3; 5 5");
}

TEST_P(DatalogLanguage, SubsumptionEndsARecursionThatWouldNotEnd) {
  EXPECT_EQ(
      result_of(
          R"(.decl e(a: number, b: number, w: number) e(0, 1, 9). e(0, 2, 1). e(2, 1, 1). e(1, 0, 1). e(1, 3, 1).
                         .decl r(n: number, d: number) btree_delete
                         r(0, 0). r(b, d + w) :- r(a, d), e(a, b, w). r(n, d) <= r(n, less) :- less <= d.)"),
      "0 0; 1 2; 2 1; 3 3");
}

TEST_P(DatalogLanguage, ChoosesTheLeastCandidateOfTheEarliestRound) {
  EXPECT_EQ(result_of(R"(.decl e(a: number, b: number) e(5, 3). e(5, 4). e(3, 9). e(4, 9). e(3, 1). e(1, 4).
                         .decl r(child: number, parent: number) choice-domain child
                         r(5, 5). r(b, a) :- r(a, _), e(a, b).)"),
            "1 3; 3 5; 4 5; 5 5; 9 3");
}

TEST_P(DatalogLanguage, TakesHintsAndInlinesWhatItMust) {
  EXPECT_EQ(result_of(R"(.pragma "magic-transform" "*" .decl n(x: number) brie n(range(0, 6)).
                         .decl small(x: number) inline small(x) :- x < 2. small(5).
                         .decl r(x: number) no_magic r(x) :- n(x), n(x + 1), !small(x). .plan 0: (2, 1))"),
            "2; 3; 4");
  EXPECT_EQ(result_of(".decl r(x: number) r(0). r(x + 1) :- r(x). .limitsize r(n=3)"), "0; 1; 2");
}

TEST_P(DatalogLanguage, RunsARuleWithManyTestsAndValues) {
  std::string source = ".decl n, r(x: number) n(range(0, 8)). r(v0) :- n(v0)";
  for (int i = 0; i < 300; ++i) source += fmt::format(", v{} = v{} + 1", i + 1, i);
  for (int i = 0; i < 5; ++i) source += fmt::format(", !a{}(v300)", i);
  source += ".";
  for (int i = 0; i < 5; ++i) source += fmt::format(" .decl a{0}(x: number) a{0}(30{0}).", i);
  EXPECT_EQ(result_of(source), "5; 6; 7");
}

}  // namespace
}  // namespace lockstep::testing
