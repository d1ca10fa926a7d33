// Paths to several targets and by weight, and the subcommands for components, orders and dominators.
#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::EndsWith;
using ::testing::HasSubstr;

class GraphQuestions : public ShellTest {
 protected:
  GraphQuestions() {
    write("g.csv",
          "from,to,kind,cost\nmain,eval,call,1\neval,apply,call,2\napply,eval,back,1\napply,sys_exec,call,4\n"
          "apply,sys_exec,tail,0.5\nmain,sys_exec,call,9\nmain,log,call,1\nunused,sys_open,call,1\n");
  }

  std::string answer(const std::string& arguments) const {
    return output_of("lockstep " + arguments + " g.csv --device reference 2>/dev/null");
  }
  json json_of(const std::string& arguments) const { return json::parse(answer(arguments + " --json")); }
};

TEST_F(GraphQuestions, ReachPrintsAPathToEachTarget) {
  EXPECT_THAT(answer("reach --from main --to 'sys_*,apply'"),
              EndsWith("path: main -> sys_exec\n  labels: call\npath: main -> eval -> apply\n  labels: call, "
                       "call\nno path to sys_open\n"));
  EXPECT_THAT(answer("reach --from sys_exec --to main --backward --weighted"),
              EndsWith("path: sys_exec <- apply <- eval <- main\n  labels: tail, call, call\n  cost: 3.5\n"));
  const json query =
      json_of("reach --from main --to sys_open,sys_exec,log --weighted --labels call --list")["queries"][0];
  EXPECT_EQ(query["paths"][0], json::parse(R"({"to": "sys_open", "path": null})"));
  EXPECT_EQ(query["paths"][1],
            json::parse(R"({"to": "sys_exec", "path": ["main", "eval", "apply", "sys_exec"],
                                               "labels": ["call", "call", "call"], "cost": 7})"));
  EXPECT_EQ(query["path"], json::parse(R"(["main", "log"])"));
  EXPECT_EQ(query["distances"],
            json::parse(R"({"main": 0, "eval": 1, "log": 1, "apply": 3, "sys_exec": 7})"));
  expect_refusal("lockstep reach g.csv --from main --weighted --max-hops 2", "--max-hops");
  expect_refusal("lockstep reach g.csv --from main --weight-from kind", "no number");
}

TEST_F(GraphQuestions, ReachGuardsAgainstPathsInCi) {
  const std::string check = "lockstep reach g.csv --device reference --fail-on-path --from main ";
  EXPECT_EQ(sh(check + "--to 'sys_*'").status, 1);
  EXPECT_EQ(sh(check + "--to sys_open").status, 0);
  EXPECT_EQ(sh(check + "--to 'sys_*' --avoid '*exec'").status, 0);
  expect_refusal(check + "--to 'gets,sys_*'", "no node `gets`");
  expect_refusal(check, "--to");
  const Outcome skipping = sh(check + "--to 'gets,net_*' --ignore-missing");
  EXPECT_EQ(skipping.status, 0);
  EXPECT_THAT(skipping.err, HasSubstr("no node `net_*`"));
  EXPECT_EQ(sh(check + "--to 'gets,sys_*' --ignore-missing").status, 1);

  const std::string lenient = " --ignore-missing --fail-on-path 2>errors; test $? = 2 && cat errors";
  EXPECT_THAT(output_of("lockstep reach g.csv --from mian --to log" + lenient),
              HasSubstr("nodes to start from"));
  EXPECT_THAT(output_of("lockstep reach g.csv --from main --to log --labels cal" + lenient),
              HasSubstr("labels to follow"));
  write("twice.dot", "digraph { 1 [label=main]; node [label=system]; 1 -> 2; 3 }");
  expect_refusal("lockstep reach twice.dot --from main", "`--name-from label`");
  expect_refusal("lockstep reach twice.dot --name-from label --from main --to system --ignore-missing",
                 "`system@*`");

  write("queries", "gone\nlog gone\n");
  const json all = json_of("reach --queries queries --ignore-missing");
  EXPECT_EQ(all["missing"], json::parse(R"(["gone"])"));
  EXPECT_EQ(all["queries"][0]["reached"], 0);
  EXPECT_EQ(all["queries"][1]["reached"], 1);
}

TEST_F(GraphQuestions, DrawingsAreGraphsAgain) {
  const auto redrawn = [&](const std::string& arguments) {
    write("drawing", answer(arguments + " --dot"));
    return output_of("lockstep reach drawing --from main --to sys_exec --device reference");
  };
  EXPECT_EQ(redrawn("reach --from sys_exec --to main,eval --backward --weighted"),
            "4 nodes, 3 directed edges\nfrom main: 4 reached within 3 hops\n"
            "path: main -> eval -> apply -> sys_exec\n  labels: call: 1, call: 2, tail: 0.5\n");
  EXPECT_THAT(redrawn("condense"), HasSubstr("6 nodes, 5 directed edges"));
  EXPECT_THAT(redrawn("dominators --root main"), HasSubstr("5 nodes, 4 directed edges"));
  write("odd.tsv", "from\tto\nsay \"a\"\tb\\\nb\\\tb&\n");
  EXPECT_THAT(output_of("lockstep reach odd.tsv --from 'say*' --to 'b*' --dot 2>/dev/null"),
              ::testing::AllOf(HasSubstr(R"("say \"a\"" -> "b\\";)"), HasSubstr(R"([label="b&amp;"])")));
}

TEST_F(GraphQuestions, ComponentsAreCountedListedAndCondensed) {
  EXPECT_THAT(answer("components"),
              EndsWith("2 components\n5 nodes: apply,eval,log,main,sys_exec\n2 nodes: sys_open,unused\n"));
  EXPECT_THAT(answer("components --strong"), EndsWith("6 strong components\n2 nodes: apply,eval\n"));
  EXPECT_THAT(answer("components --strong --list"),
              ::testing::StartsWith("apply\tapply\neval\tapply\nlog\tlog\n"));
  EXPECT_EQ(json_of("components --strong --labels call")["count"], 7);
  EXPECT_EQ(answer("condense"),
            "apply\tsys_exec\nmain\tapply\nmain\tlog\nmain\tsys_exec\nunused\tsys_open\n");
  EXPECT_EQ(json_of("condense")["members"]["apply"], json::parse(R"(["apply", "eval"])"));
}

TEST_F(GraphQuestions, OrderShowsACycleOrKeepsItTogether) {
  expect_refusal("lockstep order g.csv", "apply -> eval -> apply");
  EXPECT_EQ(answer("order --labels call"), "main\nunused\neval\nlog\nsys_open\napply\nsys_exec\n");
  EXPECT_EQ(answer("order --condense --backward"), "log\nsys_exec\nsys_open\napply\teval\nunused\nmain\n");
  EXPECT_EQ(json_of("order --condense")["order"][2], json::parse(R"(["apply", "eval"])"));
}

TEST_F(GraphQuestions, DominatorsAreListedForWhatTheRootReaches) {
  EXPECT_EQ(answer("dominators --root main"),
            "apply\teval\neval\tmain\nlog\tmain\nmain\tmain\nsys_exec\tmain\n");
  EXPECT_EQ(
      json_of("dominators --root sys_exec --backward")["dominators"],
      json::parse(R"({"apply": "sys_exec", "eval": "apply", "main": "sys_exec", "sys_exec": "sys_exec"})"));
  expect_refusal("lockstep dominators g.csv --root 'sys_*'", "several nodes");
}

}  // namespace
}  // namespace lockstep::testing
