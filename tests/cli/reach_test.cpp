#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using nlohmann::json;

class Reach : public ShellTest {
 protected:
  Reach() {
    write("calls.csv",
          "caller,callee,kind\nmain,parse,direct\nmain,init,direct\nparse,alloc,direct\ninit,alloc,virtual\n"
          "alloc,\"abort, loudly\",direct\nunused,main,direct\n");
  }

  json json_of(const std::string& arguments) const {
    return json::parse(output_of("lockstep reach --json " + arguments));
  }
  json query(const std::string& arguments) const {
    return json_of("calls.csv " + arguments).at("queries").at(0);
  }
};

TEST_F(Reach, PrintsInTheFilesOwnIds) {
  EXPECT_EQ(output_of("lockstep reach calls.csv --from main --to alloc --list"),
            "6 nodes, 6 directed edges, from column `caller` to `callee`, labels in `kind`\n"
            "from main: 5 reached within 3 hops\npath: main -> init -> alloc\n  labels: direct, virtual\n"
            "main\t0\ninit\t1\nparse\t1\nalloc\t2\nabort, loudly\t3\n");
  write("sparse.txt", "18446744073709551615 10\n10 9\n18446744073709551615 9\n");
  EXPECT_EQ(json_of("sparse.txt --from 18446744073709551615 --list --device reference")
                .at("queries")
                .at(0)
                .at("distances"),
            json::parse(R"({"18446744073709551615": 0, "9": 1, "10": 1})"));
  write("escape.txt", "a b\x1B[31m\n");
  EXPECT_THAT(output_of("lockstep reach escape.txt --from a --list --device reference"),
              ::testing::HasSubstr("b\\x1B[31m"));
}

TEST_F(Reach, KeepsNamesApartThatAreNotUtf8) {
  write("latin1.csv", "from,to\na,\xE8\n\xE8,\xE9\n");
  EXPECT_EQ(json_of("latin1.csv --from a --list --device reference").at("queries").at(0).at("distances"),
            json::parse(R"({"a": 0, "\\xE8": 1, "\\xE9": 2})"));
}

TEST_F(Reach, SaysWhichColumnsItTook) {
  const auto first_line = [&](const std::string& text, const std::string& flags) {
    write("table", text);
    return output_of("lockstep reach table --save saved " + flags);
  };
  EXPECT_EQ(first_line("1 2 x\n2 3 y\n", "--keep-labels"),
            "3 nodes, 2 directed edges, from column 1 to 2, labels in 3\n");
  EXPECT_EQ(first_line("\x1B[0m,v\n1,2\n", ""), "2 nodes, 1 directed edges, from column `\\x1B[0m` to `v`\n");
  EXPECT_EQ(
      first_line("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", ""),
      "3 nodes, 2 directed and undirected edges, from column `Source` to `Target`, directions in `Type`\n");
  EXPECT_EQ(output_of("lockstep reach saved --save again"), "3 nodes, 2 directed and undirected edges\n");
  EXPECT_FALSE(json_of("saved --save again").contains("columns"));
  EXPECT_EQ(json_of("calls.csv --columns 2,1 --keep-labels --save saved").at("columns"), json::parse(R"({
      "source": {"number": 2, "name": "callee"}, "target": {"number": 1, "name": "caller"},
      "label": {"number": 3, "name": "kind"}, "separator": ","})"));
}

TEST_F(Reach, SavesOverNothingButASavedGraph) {
  const std::string before = read("calls.csv");
  write("queries.txt", "main\n");
  expect_refusal("lockstep reach calls.csv --save ./calls.csv", "also an input");
  expect_refusal("lockstep reach calls.csv --queries queries.txt --save queries.txt", "no saved graph");
  EXPECT_EQ(read("calls.csv"), before);
  EXPECT_EQ(read("queries.txt"), "main\n");
  output_of("lockstep reach calls.csv --save saved && lockstep reach calls.csv --undirected --save saved");
  EXPECT_EQ(json_of("saved --from main --device reference").at("directed"), false);
}

TEST_F(Reach, SavesAPrivateGraphPrivately) {
  const auto mode_after = [&](const std::string& command) {
    return output_of("umask 022 && rm -f saved && " + command +
                     " --save saved > /dev/null && stat -c %a saved");
  };
  EXPECT_EQ(mode_after("chmod 644 calls.csv && lockstep reach calls.csv"), "644\n");
  EXPECT_EQ(mode_after("cat calls.csv | lockstep reach /dev/stdin"), "600\n");
  EXPECT_EQ(mode_after("chmod 600 calls.csv && lockstep reach calls.csv"), "600\n");
  output_of("mv saved private");
  EXPECT_EQ(mode_after("lockstep reach private"), "600\n");
}

TEST_F(Reach, OffersOnlyFlagsThatReadTheFile) {
  struct Reading {
    std::string flags;
    int nodes;
    int edges;
  };
  struct Doubt {
    std::string text;
    std::vector<Reading> readings;
    std::string name = "table";
  };
  const std::vector<Doubt> doubts = {
      {"id,user1,user2\n1,10,20\n2,20,30\n", {{"--columns 2,3", 3, 2}, {"--columns 1,2", 4, 2}}},
      {"from to\n1 10 20\n2 20 30\n", {{"--columns 1,2", 4, 2}, {"--columns 2,3", 3, 2}}},
      {"p q\n1 a b\n2 b c\n", {{"--columns 2,3", 3, 2}, {"--columns 1,2", 4, 2}}},
      {"0,10,20\n1,20,30\n", {{"--columns 2,3", 3, 2}, {"--columns 1,2", 4, 2}}},
      {"a calls b\nb calls c\n", {{"--columns 1,3", 3, 2}}, "table.sif"},
      {"1 2 3 4\n2 1\n3 1\n", {{"--columns 1,2", 3, 3}}},
      {"0 1 0\n0 0 1\n1 0 0\n", {{"--columns 1,2", 2, 3}}},
      {"a b x\nb c y\nc d\n", {{"--columns 1,2", 4, 3}}},
      {"caller,callee\nmain,foo(int, char)\nfoo(int, char),system\nx,system\n", {}},
      {"who,whom,how\na,b,x\nb,c,y\n", {{"--no-header", 5, 3}, {"--header --columns 1,2", 3, 2}}},
      {"who whom\na b\nb c\n", {{"--no-header", 5, 3}, {"--header", 3, 2}}},
      {"0,1\n10,20\n20,30\n", {{"--no-header", 5, 3}, {"--header", 3, 2}}},
      {"3 2\n1 2\n2 3\n", {{"--header", 3, 2}, {"--no-header", 3, 3}}},
      {"3\n1 2\n2 3\n", {{"--header", 3, 2}}},
      {"3 3\n2 3\n1 3\n1 2\n", {{"--format metis", 3, 3}, {"--format edges --no-header", 3, 4}}},
      {"a\t%\n%\tb\nb\tc\nc\ta\n", {{"--no-comments", 4, 4}, {"--comments", 4, 3}}},
      {"%1,%2\n%2,%3\n", {{"--no-comments", 3, 2}, {"--comments", 0, 0}}},
      {"x\t\"hello\"\nx\thello\n", {{"--quotes", 2, 2}, {"--no-quotes", 3, 2}}},
      {"x\t\"a\" b\nx\tc\n", {{"--no-quotes", 3, 2}}},
      {"a;x,b\na;x,c\n", {{"--separator ','", 3, 2}, {"--separator ';'", 3, 2}}},
      {"# Nodes: 400 Edges: 1000\n1 2\n", {{"--ignore-counts", 2, 1}}},
      {"% bip unweighted\n1 2\n", {{"--format edges", 2, 1}}},
      {"b <- a\nc <- b\n", {{"--columns 3,1", 3, 2}, {"--columns 1,2", 3, 2}}},
      {"a: b\na: c\nb: c\n", {{"--separator ':'", 3, 3}, {"--columns 1,2", 4, 3}}},
      {"a:b\nb:c\n", {{"--separator ':'", 3, 2}}},
      {"a,b\nb,c # last\nc,a\n", {{"--comments", 3, 3}, {"--no-comments", 4, 3}}},
      {"# to,from\n# today\nb,a\nc,b\n", {{"--columns 2,1", 3, 2}, {"--columns 1,2", 3, 2}}},
      {"My call graph\n\na b\nb c\n", {{"--header", 3, 2}}},
      {"0,1\na,b\nb,c\n", {{"--header", 3, 2}, {"--no-header --names", 5, 3}}},
      {"a->b\nb->c\n", {}},
      {"from,to\na,b\nb,\n", {}},
      {"my app lib a {}\nlib a lib b {}\n", {}},
      {",a,b,c\na,0.0,1.0,1.0\nb,0.0,0.0,1.0\nc,0.0,0.0,0.0\n", {}},
  };
  for (const auto& [text, readings, name] : doubts) {
    SCOPED_TRACE(text);
    write(name, text);
    const Outcome refusal = sh(fmt::format("lockstep reach {} --save saved", name));
    ASSERT_EQ(refusal.status, 2);
    std::vector<std::string> offered;
    std::istringstream fix(refusal.err.substr(refusal.err.find("Fix:")));
    for (std::string part; std::getline(fix, part, '`');) {
      if (part.starts_with("--") && part != "--format") offered.push_back(part);
    }
    ASSERT_EQ(offered.size(), readings.size()) << refusal.err;
    for (std::size_t i = 0; i < offered.size(); ++i) {
      EXPECT_EQ(offered[i], readings[i].flags);
      const json result = json_of(fmt::format("{} --save saved {}", name, offered[i]));
      EXPECT_EQ(result.at("nodes"), readings[i].nodes) << offered[i];
      EXPECT_EQ(result.at("edges"), readings[i].edges) << offered[i];
    }
  }
}

TEST_F(Reach, DropsNoQueryAsAComment) {
  write("values.csv", "from,to\n%1,%2\n\"%2 \",%2\n");
  write("queries.txt", "#first\n% note\n%1\n%9\n");
  expect_refusal("lockstep reach values.csv --no-comments --queries queries.txt", "no node `%9`");
  EXPECT_EQ(
      json_of("values.csv --no-comments --from '%2 ' --device reference").at("queries").at(0).at("reached"),
      2);
}

TEST_F(Reach, NarrowsAndWidensTheSearch) {
  EXPECT_EQ(query("--from main --max-hops 3"),
            json::parse(R"({"reached": 5, "hops": 3, "changed": true, "converged": false})"));
  EXPECT_EQ(query("--from main --max-hops 0").at("reached"), 1);
  EXPECT_EQ(query("--from parse,init --from unused").at("hops"), 2);
  EXPECT_EQ(query("--from 'parse\r\n \ninit\n' --device reference").at("reached"), 4);
  EXPECT_EQ(query("--from 'abort, loudly' --backward").at("reached"), 6);
  EXPECT_EQ(query("--from parse --undirected").at("reached"), 6);
  EXPECT_EQ(query("--from main --to alloc --avoid init").at("path"), json({"main", "parse", "alloc"}));
  EXPECT_EQ(query("--from main --to alloc --avoid init,parse").at("path"), nullptr);
  EXPECT_EQ(query("--from init --labels direct --device reference").at("reached"), 1);
  EXPECT_EQ(query("--from main --columns callee,1 --device reference").at("reached"), 2);
  EXPECT_EQ(query("--from init --labels direct,virtual --device reference").at("reached"), 3);
}

TEST_F(Reach, ChoosesLabelsWithWildcards) {
  write("kinds.txt", "s a load_1\ns b load_22\ns c store_1\ns d int*\ns e int**\ns f a[0]\ns g a0\n");
  const auto reached = [&](const std::string& labels) {
    const json answer = json_of("kinds.txt --from s --list --device reference --labels '" + labels + "'");
    std::string names;
    for (const auto& node : answer.at("queries").at(0).at("distances").items()) names += node.key();
    return names;
  };
  EXPECT_EQ(reached("load_*"), "abs");
  EXPECT_EQ(reached("a0, *_1"), "acgs");
  EXPECT_EQ(reached("int*"), "ds");
  EXPECT_EQ(reached("in*"), "des");
  EXPECT_EQ(reached("*[0]"), "fs");
  expect_refusal("lockstep reach kinds.txt --from s --labels 'a0,call_*'", "no label `call_*`");
  expect_refusal("lockstep reach kinds.txt --from 'z*'", "no node `z*`");
}

TEST_F(Reach, AnswersAFileOfQueriesFromASavedGraphOrAPipe) {
  output_of("lockstep reach calls.csv --keep-labels --save calls.saved");
  write("queries.txt",
        "\xEF\xBB\xBF# seeds\r\nmain\r\n\r\nparse; init\r\n\"abort, loudly\",alloc\r\ninit unused\r\n");
  for (const char* start : {"lockstep reach calls.saved", "gzip -c calls.csv | lockstep reach /dev/stdin"}) {
    const json result = json::parse(
        output_of(std::string(start) + " --queries queries.txt --labels direct --json --device reference"));
    std::vector<int> reached;
    for (const json& answer : result.at("queries")) reached.push_back(answer.at("reached"));
    EXPECT_EQ(reached, std::vector({5, 4, 2, 6}));
    EXPECT_EQ(result.at("edges"), 6);
    EXPECT_GT(result.at("seconds").at("load"), 0);
    EXPECT_GT(result.at("seconds").at("search"), 0);
  }
}

TEST_F(Reach, NamesTheCauseOfARefusal) {
  write("queries.txt", "main\nparse,nobody\n");
  write("bad.txt", "1 2\n2\n");
  write("unclear.csv", "person,friend\nann,bob\nbob,cy\n");
  expect_refusal("lockstep reach calls.csv --from main,nobody", "no node `nobody`");
  expect_refusal("lockstep reach calls.csv --from main --to nobody", "no node `nobody`");
  expect_refusal("lockstep reach calls.csv --from main --labels tail", "no label `tail`");
  expect_refusal("lockstep reach calls.csv --from ,", "names no node");
  expect_refusal("lockstep reach calls.csv --queries queries.txt", "queries.txt:2");
  expect_refusal("lockstep reach calls.csv --from main --queries queries.txt", "exclude each other");
  expect_refusal("printf 'main\\n#N/A\\n' | lockstep reach calls.csv --queries /dev/stdin", "no node `#N/A`");
  expect_refusal("lockstep reach calls.csv", "--from");
  expect_refusal("lockstep reach calls.csv --from main --format gml", "gml");
  expect_refusal("lockstep reach bad.txt --from 1", "bad.txt:2");
  expect_refusal("lockstep reach unclear.csv --from ann", "--header");
  EXPECT_EQ(json_of("unclear.csv --from ann --header").at("nodes"), 3);
  EXPECT_EQ(json_of("unclear.csv --from ann --no-header").at("nodes"), 5);
}

TEST_F(Reach, GivesThePublishedAnswersOnRealGraphs) {
  std::ifstream index("../shared/graphs/index.tsv");
  if (!index) GTEST_SKIP() << "../shared/graphs is absent";
  std::string line;
  std::getline(index, line);
  int files = 0;
  for (; std::getline(index, line); ++files) {
    std::vector<std::string> cells;
    std::istringstream stream(line);
    for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
    SCOPED_TRACE(cells.at(0));
    const std::string path = fmt::format("\"$SOURCE/../shared/graphs/{}\"", cells[0]);
    const std::string sources = fmt::format("{}\n{}\n{}\n", cells.at(5), cells.at(8), cells.at(11));
    write("few.txt", sources);
    std::string batch;
    for (int copy = 0; copy < 6; ++copy) batch += sources;
    write("batch.txt", batch);
    output_of(fmt::format("gzip -1c {} > renamed", path));

    for (const std::string& arguments :
         {path + " --queries few.txt", std::string("renamed --queries batch.txt")}) {
      const json result = json_of(arguments);
      EXPECT_EQ(result.at("directed"), cells[2] == "yes");
      EXPECT_EQ(result.at("edges").dump(), cells[3]);
      EXPECT_EQ(result.at("nodes").dump(), cells[4]);
      ASSERT_GE(result.at("queries").size(), 3);
      for (std::size_t i = 0; i < result.at("queries").size(); ++i) {
        EXPECT_EQ(result["queries"][i].at("reached").dump(), cells.at(6 + i % 3 * 3));
        EXPECT_EQ(result["queries"][i].at("hops").dump(), cells.at(7 + i % 3 * 3));
      }
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace lockstep::testing
