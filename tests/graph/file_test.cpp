#include <fmt/core.h>
#include <lockstep/graph_file.h>

#include <algorithm>
#include <random>
#include <set>

#include "formats/graph/text_graph.h"
#include "graph/file_cases.h"

namespace lockstep::testing {
namespace {

TEST(GraphFile, ReadsNumbersAsPeopleSaveThem) {
  check({
      {"# a\n# b\n101 102\n121 104\n", "4 2: 101>102 121>104"},
      {"1 2\n2 3", chain},
      {"\xEF\xBB\xBF"
       "1\t2\r\n2\t3\r\n",
       chain},
      {"1 2\r2 3\r", chain},
      {"\n  1   2  \n\n% note\n2\t 3\n\n", chain},
      {"1;2;0,5\n;;\n2;3;1,5\n", chain},
      {"1 2 0,5\n2 3 1,5\n", chain},
      {"\"1\",\"2\"\n\"2\", \"3\"\n", chain},
      {"1|2\n2|3\n", chain},
      {"1,2.0\n2,3.0\n", chain},
      {"1.000000000000000000e+00 2.000000000000000000e+00\n2E+00 3.0e+0\n", chain},
      {"0e+00,1e+05\n1.2e+07,1.2345e+04\n", "4 2: 0>100000 12000000>12345"},
      {"1e5 1e6\n", "2 1: 1e5>1e6"},
      {"# ToNodeId\tFromNodeId\n2\t1\n3\t2\n", chain},
      {"# to and from\n1 2\n2 3\n", chain},
      {"1 2 {'a': 1, 'b': 2}\n2 3 {}\n", chain},
      {"My graph\n1 2\n2 3\n", chain},
      {"2024 report\nu,v\n1,2\n2,3\n", chain},
      {"Flights, 2008\n1,2,5\n2,3,5\n", chain},
      {"Flights from Rome to Oslo\n1 2\n2 3\n", chain},
      {"Exported on 2024-01-02\n\nalpha,beta\n1,2\n2,3\n", chain},
      {"sep=;\nfrom;to\n1;2\n2;3\n", chain},
      {"Target,Source\n2,1\n3,2\n", chain},
      {",source,target,kind\n0,1,2,x\n1,2,3,y\n", "3 2: 1>2/x 2>3/y", {.labels = true}},
      {"3 2\n1 2\n2 3\n", chain, {.header = true}},
      {"1 2\n2 3\n", two_way_chain, {.undirected = true}},
      {"% sym unweighted\n1 2\n2 3\n", two_way_chain},
      {"# Undirected graph: x.txt\n1 2\n2 3\n", two_way_chain},
      {"18446744073709551615 0\n4294967296 0\n", "3 2: 18446744073709551615>0 4294967296>0"},
      {"007,7\n7,12\n", "3 2: 007>7 7>12"},
      {"1 1\n1 1\n", "1 2: 1>1 1>1"},
      {"source,target\n", "0 0:"},
  });
}

TEST(GraphFile, ReadsNames) {
  check({
      {"a b\nb c\n", named_chain},
      {"My graph\na,b\nb,c\n", named_chain},
      {"a,b\nb,c\n", named_chain},
      {"Source ID\tTarget ID\na\tb\nb\tc\n", named_chain},
      {"Flights, 2008\norigin,destination,count\na,b,1\nb,c,2\n", named_chain},
      {"A title\nleft;right;weight\na;b;1,5\nb;c;2\n", named_chain},
      {"left,right\na,b\nb,c\n", named_chain, {.header = true}},
      {"a,b\nc,d\n", "4 2: a>b c>d", {.header = false}},
      {"from,to\nNew York,\"Paris, \"\"TX\"\"\"\n", "2 1: New York>Paris, \"TX\""},
      {"1 2\n2 x\n", "3 2: 1>2 2>x", {.names = true}},
      {"a b x\nb c load_1\n", "3 2: a>b/x b>c/load_1", {.labels = true}},
      {"f(a,b) g(c,d)\n", "2 1: f(a,b)>g(c,d)", {.format = GraphFormat::Edges}},
  });
}

TEST(GraphFile, FindsOrIsGivenItsColumns) {
  constexpr std::string_view labelled_chain = "3 2: a>b/x b>c/y";
  check({
      {"subject,predicate,object\na,x,b\nb,y,c\n", labelled_chain, {.labels = true}},
      {"source,target,weight,label\na,b,1,x\nb,c,2,y\n", labelled_chain, {.labels = true}},
      {"a b {'k': 'x', 'w': 1}\nb c {'k': 'y', 'w': 1}\nc d {}\n", "4 3: a>b b>c c>d"},
      {"Title\nWhom;n;Who;How\nb;1;a;x\nc;2;b;y\n",
       labelled_chain,
       {.labels = true, .columns = {"who", " whom", "4"}}},
      {"a -> b x\nb -> c y\n", labelled_chain, {.labels = true, .columns = {"1", "3", "4"}}},
      {"1 x 2\n2 y 3\n", "3 2: 1>2/x 2>3/y", {.labels = true, .columns = {"1", "3"}}},
      {"from,to\n2,1\n3,2\n", chain, {.columns = {"2", "1"}}},
      {"when,p,q\nMon,1,2\nTue,2,3\n", chain, {.columns = {"2", "3"}}},
      {"1 x 2\n", "2 1: 1>x", {.columns = {"1", "2"}}},
      {"1 x 2\n2 y 3\n", "F023:1"},
      {"a -> b\nb -> c\n", "F023:1"},
      {"<a> <x> <b> .\n<b> <y> <c> .\n", "F023:1"},
      {"%1 %2\n%2 %3\n", "F020:1"},
      {"1 2\n2 3\n", "F020:1", {.columns = {"1", "3"}}},
      {"p,q\n1,2\n", "F029:1", {.columns = {"p", "r"}}},
      {"1 2\n", "F029:1", {.columns = {"0", "1"}}},
      {"1 2\n", "F029:1", {.columns = {"1", "1"}}},
      {"1 2\n", "F029:1", {.columns = {"1"}}},
      {"p sp 2 1\na 1 2 5\n", "F029", {.columns = {"3", "2"}}},
      {"a b c\nb c\n", "F028", {}, "graph.adjlist"},
  });
}

TEST(GraphFile, ReadsFormatsWithHeaders) {
  check({
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n2 1\n3 2\n", "3 2: 2>1 3>2"},
      {"%%MatrixMarket matrix coordinate real Symmetric\n%\n3 3 2\n2 1 0\n\n3 2 -1e3\n", two_way_chain},
      {"c x\np sp 4 2\nc y\na 1 2 5\na  2 3 7\n", "4 2: 1>2 2>3"},
      {"p sp 3 2\na 1 2 5\na 2 3 7\n", "3 2: 1>2/5 2>3/7", {.labels = true}},
      {"p edge 3 2\ne 1 2\ne 2 3\n", two_way_chain},
      {"% x\n3 2\n2\n1 3\n2\n", two_way_chain},
      {"4 1\n\n4\n\n2\n\n", "4 1: 2>4 4>2", {}, "graph.graph"},
      {"3 2 111 2\n1 5 5 2 8\n1 5 5 1 8 3 9\n1 5 5 2 9\n",
       "3 2: 1>2/8 2>1/8 2>3/9 3>2/9",
       {.labels = true},
       "a.graph"},
  });
}

TEST(GraphFile, RefusesWithTheLine) {
  using namespace std::string_view_literals;
  check({
      {"1 2\n\n3\n4 5\n", "F020:3"},
      {"7\n1 2\n2 3\n", "F020:1"},
      {"1 x\n1 2\n2 3\n", "F020:1"},
      {"1 2\n2,3\n3,4\n4,5\n", "F020:1"},
      {"1;2\n2;3\n3,4\n4,5\n5,6\n6,7\n", "F020:1"},
      {"1 2\n2 x\n", "F020:2"},
      {"1 2\n2 -3\n", "F020:2"},
      {"1 2\n2 3.5\n", "F020:2"},
      {"1 2\n2 3.55e+01\n", "F020:2"},
      {"1 2\n2 1.23457E+11\n", "F020:2"},
      {"1 2\n2 2e+19\n", "F020:2"},
      {"source,target\n#DIV/0!,2\n2,3\n", "F020:2"},
      {"#N/A\t2\n2\t3\n", "F020:1"},
      {"1 2\n2 18446744073709551616\n", "F020:2"},
      {"1,2\n2,3\n3,\n", "F020:3"},
      {"1 2 5\r2 3 5\n", "F020:1"},
      {"a,b\nb,\"c\nc,d\n", "F020:2"},
      {"a b\nb c\nNew York c\n", "F020:3"},
      {"a,b\n#cats,b\n", "F020:2"},
      {"a,\"b\nc\"\nc,d\nd,a\n", "F020:1"},
      {"a\na,b\nb,c\n", "F023:1"},
      {"1 2 x\n2 3\n", "F020:2", {.labels = true, .columns = {"1", "2"}}},
      {"left,right\na,b\nb,c\n", "F023:1"},
      {"source,target\ntarget,x\n", "F023:1"},
      {"3 3\n2 3\n1 3\n1 2\n", "F023:1"},
      {"% bip unweighted\n1 1\n", "F023:1"},
      {"%%MatrixMarket matrix coordinate pattern general\n1000000000000 1000000000000 1\n1 1\n", "G002:2"},
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 3\n2 1\n3 2\n", "F022:2"},
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n2 1\n4 2\n", "F020:4"},
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 1\n0 1\n", "F020:3"},
      {"%%MatrixMarket matrix coordinate pattern general\n3 4 1\n1 1\n", "F021:2"},
      {"%%MatrixMarket matrix array real general\n1 1\n5\n", "F021:1"},
      {"3 3 1\n1 2\n", "F021", {}, "a.mtx"},
      {"p sp 1000000000000 1\na 1 2 1\n", "G002:1"},
      {"p sp 3 1\na 1 2 1\na 2 3 1\n", "F022:1"},
      {"p sp 3 1\nx 1 2 1\n", "F020:2"},
      {"1000000000000 1\n2\n1\n", "G002:1", {}, "a.graph"},
      {"3 2\n2\n\n1 3\n2\n", "F022:1", {}, "a.graph"},
      {"3 1\n2\n3\n\n", "F022:1", {}, "a.graph"},
      {"2 1 1\n2\n1 1\n", "F020:2", {}, "a.graph"},
      {"", "F024"},
      {"\xFF\xFE"
       "1\0 \0"
       "2\0"sv,
       "F024"},
  });
  const std::string gzip = read_file(gzipped_file("whole", "1 2\n2 3\n"));
  EXPECT_EQ(outcome(scratch_file("cut.gz", gzip.substr(0, gzip.size() - 5)), {}), "F025");
  EXPECT_EQ(outcome(scratch_path("absent"), {}), "S003");
  EXPECT_EQ(outcome(scratch_path(""), {}), "S003");
}

GraphFile read_in_small_pieces(const std::string& path, const GraphFileOptions& options) {
  formats::InputStream input(path);
  ThreadPool pool(4);
  return formats::read_text_graph(input, options, pool, {.block_bytes = 4000, .stretch_bytes = 300});
}

TEST(GraphFile, GivesTheSameGraphAcrossBlocksAndThreads) {
  std::mt19937_64 random(1);
  for (const u64 spacing : {u64{1}, u64{100'003}, u64{0x0004'0000'1234'5679}}) {
    for (const std::string_view prefix : {"", "n"}) {
      std::string text;
      std::multiset<std::string> expected;
      for (int edge = 0; edge < 3000; ++edge) {
        const std::string source = fmt::format("{}{}", prefix, random() % 2000 * spacing);
        const std::string target = fmt::format("{}{}", prefix, random() % 2000 * spacing);
        text += fmt::format("{} {} k{}\n", source, target, edge % 700);
        expected.insert(fmt::format("{}>{}/k{}", source, target, edge % 700));
      }
      u64 bytes_reported = 0;
      const auto report = [&](const ReadProgress& progress) { bytes_reported = progress.bytes; };
      const std::string path = scratch_file("large", text);
      const GraphFile file = read_in_small_pieces(path, {.labels = true, .progress = report});
      EXPECT_EQ(arcs_of(file, false), expected);
      EXPECT_EQ(arcs_of(file, true), expected);
      EXPECT_EQ(bytes_reported, text.size());
      for (u32 node = 0; node < file.nodes.size(); ++node) ASSERT_EQ(file.nodes.find(file.nodes[node]), node);
      EXPECT_TRUE(std::ranges::equal(read_in_small_pieces(path, {}).adjacency.outgoing().targets,
                                     file.adjacency.outgoing().targets));
      // NOLINTNEXTLINE(performance-inefficient-string-concatenation)
      EXPECT_EQ(refusal([&] { read_in_small_pieces(scratch_file("bad", text + "5\n" + text + "6\n"), {}); }),
                "F020:3001");
    }
  }
}

TEST(SavedGraph, RefusesEveryChangedByteThatMattersAndEveryCut) {
  const GraphFile file = read_graph(scratch_file("small", "a b x\nb c y\n"), {.labels = true});
  save_graph(scratch_path("saved"), file);
  const std::string saved = read_file(scratch_path("saved"));
  EXPECT_EQ(outcome(gzipped_file("saved", saved), {.undirected = true}), "3 2: a>b/x b>a/x b>c/y c>b/y");
  for (std::size_t at = 8; at < saved.size(); at += 3) {
    std::string changed = saved;
    changed[at] ^= 0x40;
    const std::string got = outcome(scratch_file("changed", changed), {});
    EXPECT_TRUE(got == "F026" || (saved[at] == 0 && got == describe(file))) << at << ": " << got;  // Padding.
    EXPECT_EQ(outcome(scratch_file("cut", saved.substr(0, at)), {}), "F026") << at;
  }
}

TEST(SavedGraph, RefusesBadIndicesUnderARightChecksum) {
  const GraphFile file = read_graph(scratch_file("small", "1 2\n2 3\n"));
  const_cast<u32&>(file.adjacency.outgoing().targets[1]) = 3;
  save_graph(scratch_path("forged"), file);
  EXPECT_EQ(outcome(scratch_path("forged"), {}), "F026");
}

}  // namespace
}  // namespace lockstep::testing
