#include "cli/shell.h"
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

class DatalogCommand : public ShellTest {
 protected:
  void write_closure() const {
    write("p.dl",
          ".decl edge, path(from: symbol, to: symbol)\n.input edge\npath(x, y) :- edge(x, y).\n"
          "path(x, z) :- path(x, y), edge(y, z).\n.output path\n.printsize path\n");
    write("edge.facts", "a\tb c\nb c\td\n");
  }

  /// What comes out for facts that are read with these options.
  std::string echo(const std::string& columns, const std::string& options, std::string_view facts) const {
    write("p.dl", ".type P = [s: symbol, n: number] .type T = A {} | B {p: P}\n.decl r(" + columns +
                      ")\n.input r(" + options + ")\n.output r");
    write("r.facts", facts);
    const Outcome outcome = sh("lockstep datalog p.dl && cat r.csv");
    return outcome.err + outcome.out;
  }
};

TEST_F(DatalogCommand, ReadsAndWritesSoufflesFiles) {
  write_closure();
  EXPECT_EQ(
      output_of(
          "mkdir in && gzip edge.facts && mv edge.facts.gz in && lockstep datalog p.dl -F in -Dout/new -j2"),
      "path\t3\n");
  EXPECT_EQ(read("out/new/path.csv"), "a\tb c\na\td\nb c\td\n");
  EXPECT_EQ(
      output_of("lockstep datalog p.dl -F in -D - -j auto"),
      "---------------\npath\nfrom\tto\n===============\na\tb c\na\td\nb c\td\n===============\npath\t3\n");
  EXPECT_FALSE(exists("path.csv"));
}

TEST_F(DatalogCommand, ExplainsProfilesAndPrintsJson) {
  write_closure();
  EXPECT_THAT(output_of(R"(lockstep datalog p.dl --explain 'path("a", "d")')"),
              HasSubstr("path(\"a\", \"d\")  by p.dl:4\n  path(\"a\", \"b c\")  by p.dl:3\n"));
  EXPECT_THAT(sh("lockstep datalog p.dl --profile").err,
              ::testing::ContainsRegex(" 1 +[0-9]+  p.dl:4  path"));
  const std::string json =
      output_of(R"(lockstep datalog p.dl -D - --json --profile --explain 'edge("a", "b c")')");
  EXPECT_THAT(json,
              HasSubstr(R"("relations":{"path":{"size":3,"rows":[["a","b c"],["a","d"],["b c","d"]]}})"));
  EXPECT_THAT(json, HasSubstr(R"("reason":"fact","height":0,"premises":[])"));
  EXPECT_THAT(json, HasSubstr(R"("line":4,"relation":"path")"));
  expect_refusal(R"(lockstep datalog p.dl --explain 'path("d", "a")')", "does not derive", 1);
  expect_refusal("lockstep datalog p.dl --explain 'path(1)'",
                 "is no tuple of `path(from: symbol, to: symbol)`");
}

TEST_F(DatalogCommand, TakesTheOptionsOfInput) {
  const std::string two = "s: symbol, n: number";
  EXPECT_EQ(echo(two, "",
                 "\xEF\xBB\xBF"
                 "a\t 1\r\n\r\n\"b\"\t-2"),
            "a\t1\n\"b\"\t-2\n");
  EXPECT_EQ(echo(two, "",
                 std::string_view("\xFF\xFE"
                                  "a\0\t\0"
                                  "1\0\n\0",
                                  10)),
            "a\t1\n");
  EXPECT_EQ(echo(two, R"(delimiter=", ", headers=true, columns="2:0")", "n, x, s\n1, ?, a\n"), "a\t1\n");
  EXPECT_EQ(echo(two, "rfc4180=true", "\"a,\"\"b\",\"1\"\n"), "a,\"b\t1\n");
  EXPECT_EQ(echo("p: P, t: T", R"(delimiter=",")", "[a b, 1],$B([\"x]\", 2])\nnil,$A\n").substr(0, 7),
            "nil\t$A\n");
  EXPECT_EQ(echo("s: symbol", "", "a\n\n"), "a\n\n");
  EXPECT_EQ(echo(two, "", " \n\t\na\t1\n"), "a\t1\n");
  EXPECT_THAT(echo("a: symbol, b: symbol", "headers=true", "b\ta\n"),
              HasSubstr("`columns=\"1:0\"` would follow it"));
  EXPECT_EQ(echo("", "", "()\n"), "()\n");
  EXPECT_THAT(echo(two, "", "a\t1\tmore\n"), HasSubstr("warning: ./r.facts:1: the line has 3 fields"));
}

TEST_F(DatalogCommand, TakesTheOptionsOfOutput) {
  write("p.dl", R"(.decl r(s: symbol, f: float) .input r(IO=stdin) r("a\"", 0.5).
    .output r(filename="q.csv", rfc4180=true, headers=true) .output r(compress=true, delimiter=";"))");
  EXPECT_EQ(output_of("printf 'b\\t1e3\\n' | lockstep datalog p.dl && cat q.csv && zcat r.csv.gz"),
            "s,f\n\"a\"\"\",0.5\n\"b\",1000\na\";0.5\nb;1000\n");
}

TEST_F(DatalogCommand, ReadsItsResultsAgainOrSaysWhyNot) {
  const auto round_trip = [&](const std::string& type, const std::string& value, const std::string& options) {
    const std::string head =
        ".type P = [s: symbol, t: T] .type T = A {} | B {s: symbol}\n.decl r, given(x: " + type +
        ", n: number) r(" + value + ", 1).\n";
    write("out.dl", head + ".output r(" + options + "filename=\"r.txt\")");
    write("in.dl",
          head + ".input given(" + options +
              "filename=\"r.txt\") .decl same(n: number) same(n) :- r(x, n), given(x, n). .printsize same");
    const Outcome outcome = sh("rm -f r.txt; lockstep datalog out.dl && lockstep datalog in.dl");
    return outcome.err + outcome.out;
  };
  EXPECT_EQ(round_trip("symbol", R"("a\rb\r\n\tc")", "rfc4180=true, "), "same\t1\n");
  EXPECT_EQ(round_trip("P", R"x(["a, b]", $B(" f(\"x\")")])x", ""), "same\t1\n");
  EXPECT_EQ(round_trip("P", R"x(["]],", $B("f(x)")])x", "delimiter=\",\", "), "same\t1\n");
  EXPECT_THAT(round_trip("symbol", R"("a\tb")", ""), HasSubstr("warning: `./r.txt` cannot be read again"));
  EXPECT_THAT(round_trip("P", R"(["a\nb", $A])", ""), HasSubstr("`.output r(rfc4180=true)`"));
}

TEST_F(DatalogCommand, PointsOutLikelySlips) {
  write("p.dl",
        "// Old line endings.\r.decl e, r, s(a: symbol, b: symbol) .output r\nr(a, b), s(c, c) :- e(a, b), "
        "e(c, _d).\nr(a, a) :- s(a, slip).");
  EXPECT_EQ(sh("lockstep datalog p.dl").err,
            "warning: p.dl:2: `e` is empty, since it has no facts, rules or `.input`\n"
            "warning: p.dl:3: the variable `slip` occurs only once; if any value will do, write `_`\n");
  expect_refusal(R"(lockstep datalog p.dl --explain 'r("a", _)')", "and no `_`");
  write("p.dl", ".decl r, s(a: number) .output r, r .output s(filename=\"./r.csv\")");
  expect_refusal("lockstep datalog p.dl", "both `r` and `s` would be written to");
}

TEST_F(DatalogCommand, RefusesBadFactsWithTheirPlace) {
  const std::string two = "s: symbol, n: number";
  EXPECT_THAT(echo(two, "", "a\t1\nb\t1.5\n"),
              HasSubstr("r.facts:2:3: error A011: `1.5` is no value of the type `number`"));
  EXPECT_THAT(echo(two, "", "a\t2147483648\n"), HasSubstr("from -2147483648 to 2147483647"));
  EXPECT_THAT(echo(two, "", "a\t2147483648\n"), HasSubstr("`--wide`"));
  EXPECT_THAT(echo(two, R"(delimiter=",")", "\"a,b\",1\n"), HasSubstr("`rfc4180=true`"));
  EXPECT_THAT(echo(two, "", "s\tn\n"), HasSubstr("`headers=true`"));
  EXPECT_THAT(echo(two, "", "a,1\n"), HasSubstr("`.input r(delimiter=\",\")`"));
  EXPECT_THAT(echo(two, "headers=true", "a\t1\rb\t2\r"), HasSubstr("carriage return"));
  EXPECT_THAT(echo(two, "rfc4180=true", "\"a,1\nb,2\n"),
              HasSubstr("the quote that opens in line 1 never closes"));
  EXPECT_THAT(echo(two, "filename=none", ""), HasSubstr("p.dl:3:8: error A011: there is no file `./none`"));
  EXPECT_THAT(echo(two, "header=true", ""), HasSubstr("write `headers`"));
  EXPECT_THAT(echo(two, "IO=sqlite", ""), HasSubstr("error A008"));
  EXPECT_FALSE(exists("r.csv"));
}

TEST_F(DatalogCommand, UsesThePreprocessorOnlyIfItMust) {
  write("p.dl",
        "#include \"part.dl\"\n#ifdef TWICE\nr(DOUBLE(N)).\n#endif\n.include \"once.dl\"\n.include "
        "\"once.dl\"\n");
  write("part.dl", "#define DOUBLE(x) (2 * (x))\n");
  write("once.dl", ".once\n.decl r(x: number)\n.output r\nr(1).\n");
  EXPECT_EQ(
      output_of("mkdir lib && mv part.dl lib && lockstep datalog p.dl -I lib -M 'TWICE N=21' && cat r.csv"),
      "1\n42\n");
  expect_refusal("lockstep datalog p.dl -I lib -M TWICE", "p.dl:3:");
  expect_refusal("lockstep datalog p.dl", "part.dl");
  expect_refusal("lockstep datalog p.dl", "p.dl:1:");
  write("q.dl", ".decl r(s: symbol) r(K). .output r(filename=\"r.gz\")");
  EXPECT_EQ(output_of(R"(lockstep datalog q.dl -M 'K="a b" L' && zcat r.gz)"), "a b\n");
  write("q.dl", "#define N 1\n.decl r(x: number)\nr(y + N).");
  expect_refusal("lockstep datalog q.dl", "q.dl:3:3: error A006");
  expect_refusal("L=$(which lockstep); PATH= $L datalog p.dl", "there is no `mcpp` or `cpp`");
  EXPECT_EQ(output_of("L=$(which lockstep); PATH= $L datalog once.dl"), "");
}

TEST_F(DatalogCommand, LeavesNoResultWhenItIsInterruptedOrRunsOutOfMemory) {
  write("p.dl",
        ".decl first(x: number) first(1). .output first\n.decl big(x: number, y: number, z: number) .output "
        "big\n"
        "big(x, y, x * y) :- x = range(0, 100000), y = range(0, 100000).");
  EXPECT_EQ(sh("timeout -s INT 0.3 lockstep datalog p.dl -D out").status, 124);
#ifndef LOCKSTEP_SANITIZED
  const Outcome outcome = sh("ulimit -v 800000; lockstep datalog p.dl -D out -j 1");
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex(
                               "p.dl:3:1: error A013: `big` outgrew the memory of `cpu` at [0-9]+ tuples"));
  EXPECT_EQ(outcome.status, 2);
#endif
  EXPECT_EQ(output_of("ls -A out"), "");
}

TEST_F(DatalogCommand, RunsTheExamples) {
  const auto rows = [&](const std::string& name, const std::string& relation) {
    return output_of("lockstep datalog examples/datalog/" + name +
                     ".dl -F examples/datalog/facts -D out && cat out/" + relation + ".csv");
  };
  EXPECT_EQ(rows("points_to", "points_to"),
            "list\tList@1\nfirst\tItem@2\nsecond\tItem@3\nalias\tList@1\nfound\tItem@2\n");
  EXPECT_EQ(rows("taint", "leak"), "request\tquery\t4\n");
  EXPECT_EQ(rows("dominators", "immediate_dominator"),
            "test\tentry\nthen\ttest\nelse\ttest\njoin\ttest\nexit\tjoin\n");
}

}  // namespace
}  // namespace lockstep::testing
