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
            "6 nodes, 6 directed edges\nfrom main: 5 reached within 3 hops\npath: main -> init -> alloc\n"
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

TEST_F(Reach, NeverSavesOverTheGraphsOwnFile) {
  const std::string before = read("calls.csv");
  expect_refusal("lockstep reach calls.csv --save ./calls.csv", "would replace");
  EXPECT_EQ(read("calls.csv"), before);
}

TEST_F(Reach, NarrowsAndWidensTheSearch) {
  EXPECT_EQ(query("--from main --max-hops 3"),
            json::parse(R"({"reached": 5, "hops": 3, "changed": true, "converged": false})"));
  EXPECT_EQ(query("--from main --max-hops 0").at("reached"), 1);
  EXPECT_EQ(query("--from parse,init --from unused").at("hops"), 2);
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
  expect_refusal("lockstep reach kinds.txt --from '*'", "no node `*`");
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
