// Tables that could be taken for another graph.
#include <gmock/gmock.h>

#include "graph/file_cases.h"

namespace lockstep::testing {
namespace {

using namespace std::string_literals;

constexpr std::string_view tens = "3 2: 10>20 20>30";

// More rows than the layout is taken from.
std::string many_rows(const std::function<std::string(int)>& row) {
  std::string text;
  for (int i = 0; i < 1600; ++i) text += row(i) + '\n';
  return text;
}

TEST(Table, ReadsWhatPandasAndRWrite) {
  check({
      {",u,v\n0,10,20\n1,20,30", tens},
      {",0,1\n0,10,20\n1,20,30\n", tens},
      {"\t0\t1\n0\t10\t20\n1\t20\t30\n", tens},
      {",u,v\n", "0 0:"},
      {",0,1,2\n7,10,20,0.5\n3,20,30,1.0\n", tens},
      {"\ta\tb\n0\ta\tb\n1\tb\tc\n", named_chain},
      {",person,friend,weight\nx,10,20,1\ny,20,30,2\n", tens},
      {",Unnamed: 0,u,v\n0,0,10,20\n1,1,20,30\n", tens},
      {",u,v,kind\n0,10,20,x\n1,20,30,y\n", "3 2: 10>20/x 20>30/y", {.labels = true}},
      {"\"from\" \"to\"\n\"1\" 10 20\n\"2\" 20 30", tens},
      {"\"V1\" \"V2\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n", named_chain},
      {"\"p\" \"q\"\n\"1\" 10 20\n\"2\" 20 30\n", tens, {.columns = {"p", "q"}}},
      {"\"\",\"from\",\"to\"\n\"1\",10,20\n\"2\",20,30\n", tens},
      {"\"\";\"p\";\"q\";\"weight\"\n\"1\";10;20;0,5\n\"2\";20;30;1\n", tens},
      {"from to\n1 10 20\n2 20 30\n", "F020:2"},
      {",friend,weight\nann,bob,1\nbob,cy,2\n", "F023:1"},
  });
}

TEST(Table, TakesOnlyColumnsThatTheHeaderSinglesOut) {
  check({
      {"u,v,weight\n10,20,1\n20,30,2\n", tens},
      {"u v weight\nu v 1\nv w 2\n", "3 2: u>v v>w"},
      {"user,item,rating,timestamp\n10,20,1,7\n20,30,2,8\n", tens},
      {"protein1 protein2 combined_score\na b 1\nb c 2\n", named_chain},
      {"timestamp,sender,receiver\n1700000000,10,20\n1700000001,20,30", tens},
      {":START_ID,line:int,:END_ID\n10,7,20\n20,8,30", tens},
      {":START_ID(A),n:int,:END_ID(A),:TYPE\na,7,b,x\n", "2 1: a>b/x", {.labels = true}},
      {"from,to,source\n10,20,7\n20,30,8\n", tens},
      {"#source,target\na,b\nb,c\n", named_chain},
      {"#,u,v\n1,10,20\n2,20,30\n", tens},
      {"id,user1,user2\n1,10,20\n2,20,30", "F023:2"},
      {"id,user1,user2\n5,10,20\n9,20,30", "F023:1"},
      {"2024,source,target\n5,10,20\n9,20,30", tens},
      {"id,user1,user2\n1,10,20\n2,20,30", tens, {.columns = {"user1", "user2"}}},
      {"# id,p,q\n5,10,20\n9,20,30", "F023:1"},
      {"time,who,count\n5,10,20\n9,20,30\n", "F023:1"},
      {"dst_ip,src_ip\n20,10\n30,20\n", tens},
      {"CalleeFn,CallerFn,weight\n20,10,1\n30,20,2\n", tens},
      {"user_from,user_to\n10,20\n20,30\n", tens},
      {"token,frommage\n10,20\n20,30\n", tens},
      {"to_user,author\n20,10\n30,20\n", "F023:1"},
      {"source,from,to\n7,10,20\n8,20,30\n", "F023:1"},
      {"u,v,from,to\n10,20,1990,1995\n20,30,1991,1992\n", "F023:1"},
  });
}

TEST(Table, FollowsGephisDirections) {
  check({
      {"Source,Target,Type\nann,bob,Undirected\ncy,bob,Undirected", "3 2: ann>bob bob>ann bob>cy cy>bob"},
      {"Source,Target,Type,Id,Label,timeset,Weight\n1,2,Directed,0,x,,1\n2,3,undirected,1,y,,1\n",
       "3 2: 1>2/x 2>3/y 3>2/y",
       {.labels = true}},
      {"Source;Target;Type\n1;2;Undirected\n2;3;Undirected\n", two_way_chain, {.columns = {"1", "2"}}},
      {"source,target,type\n1,2,call\n2,3,load\n", chain},
  });
  const std::string rows = many_rows([](int i) { return fmt::format("{},{},Directed", i, i + 1); });
  const GraphFile late = read_graph(scratch_file("late", "Source,Target,Type\n" + rows + "0,9,Undirected\n"));
  EXPECT_EQ(arcs_of(late, false).count("9>0"), 1);
  EXPECT_EQ(late.listed_edges, 1601);
}

TEST(Table, RefusesRowsThatAreNoSingleEdges) {
  const std::string pairs = many_rows([](int i) { return fmt::format("{} {}", i, i + 1); });
  const std::string weighted = many_rows([](int i) { return fmt::format("{},{},1", i, i + 1); });
  check({
      {"caller,callee\nmain,foo(int, char)\nfoo(int, char),system\nx,system", "F020:2"},
      {"caller,callee\nmain,foo(int, char)\nfoo(int, char),system\n", "F020:2"},
      {"main,foo(int, char)\nmain,bar(int, char)\n", "F023:1"},
      {"source,target\n1,2\n1,000,2\n", "F020:3"},
      {"1 2 3 4\n2 1\n3 1", "F020:1"},
      {"1 2 3\n2 1 3\n3 1\n", "F020:3"},
      {"1 2 3\n2 1 3\n3 1 2\n", "F023:1"},
      {pairs + "1 2 3\n", "F020:1601"},
      {weighted + "1,2\n", "F020:1601"},
      {"0 1 0\n0 0 1\n1 0 0\n", "F023:1"},
      {"0,2.5,0\n0,0,7\n1,0,0\n", "F023:1"},
      {",A,B\nA,0,1\nB,0,0\n", "F023:2"},
      {"New York Boston\nBoston Los Angeles\nBoston Miami", "F020:3"},
      {"a calls b\nb calls c", "F028", {}, "graph.sif"},
      {"a calls b\nb calls c", "F023:1"},
      {"0,10,20\n1,20,30\n", "F023:1"},
      {"Mon,a,b\nTue,b,c\n", "F023:1"},
      {"3 2\n1 2\n2 3\n", "F023:1"},
      {"3 3 2\n1 2 5\n2 3 7\n", "F023:1"},
      // These only resemble those above.
      {"1 2 1\n2 3 1\n3 1 1\n", "3 3: 1>2 2>3 3>1"},
      {"1 2 5\n2 3 7\n3 1 2\n", "3 3: 1>2 2>3 3>1"},
      {"1 2 9\n2 3 1\n", chain},
      {"2 1 2\n3 2 1\n", "3 2: 2>1 3>2"},
      {"1 2\n2 3\n3 1\n", "3 3: 1>2 2>3 3>1"},
      {"1 2 # the first\n2 3\n", chain},
      {"1,2,\n2,3\n", chain},
  });
}

TEST(Table, TellsMetisGridsFromEdgesWithoutAName) {
  const auto node = [](int row, int column) { return (row + 40) % 40 * 40 + (column + 40) % 40 + 1; };
  const std::string torus = many_rows([&](int i) {
    const int row = i / 40;
    const int column = i % 40;
    return fmt::format("{} {} {} {}", node(row - 1, column), node(row, column - 1), node(row, column + 1),
                       node(row + 1, column));
  });
  const GraphFile file = read_graph(scratch_file("torus", "1600 3200\n" + torus));
  EXPECT_EQ(file.nodes.size(), 1600);
  EXPECT_EQ(file.adjacency.outgoing().targets.size(), 6400);
  const std::string ring =
      many_rows([](int i) { return fmt::format("{} {}", (i + 1599) % 1600 + 1, (i + 1) % 1600 + 1); });
  EXPECT_EQ(outcome(scratch_file("ring", "1600 1600\n" + ring), {}), "F023:1");
}

TEST(Table, DropsNoEdgeAsAComment) {
  const GraphFileOptions tsv{.format = GraphFormat::Tsv, .header = false};
  check({
      {"a\t%\n%\tb\nb\tc\nc\ta", "F020:2", tsv},
      {"a\t%\n%\tb\nb\tc\nc\ta", "4 4: %>b a>% b>c c>a", {.comments = false}},
      {"%1\t%2", "F020:1", tsv},
      {"%1\t%2", "2 1: %1>%2", {.format = GraphFormat::Tsv, .header = false, .comments = false}},
      {"a,b\n##ing,d\nb,c\n", "F020:2"},
      {"a,b\n##ing,d\nb,c\n", named_chain, {.comments = true}},
      {"a,b\n# of items,b\nb,c\n", "F023:2"},
      {"a %\n% b\nb a\n", "F023:2"},
      {"name,source,target\n#x,10,20\ny,20,30\n", "F020:2"},
      {"# Ann, 2024\n####\na,b\n## more\nb,c\n", named_chain},
      {"# b\na b\nb c\n", named_chain},
      {"1 2\n#2 4\n2 3\n", chain},
  });
}

TEST(Table, DropsNoEdgeAsATitle) {
  check({
      {"main init\ninit,alloc\nmain,parse\nparse,alloc\n", "F023:1"},
      {"main;init\ninit,alloc\nmain,parse\nparse,alloc\n", "F023:1"},
      {"main init\ninit\talloc\nmain\tparse\nparse\talloc\n", "F023:1"},
      {"test->a\na b\nb c\n", "F023:1"},
      {"my app,a\na\tb\nb\tc\n", "F023:1"},
      {"a->b\nb->c\n", "F020:1"},
      {"a->b\nb->c\n", "F020:1", {.header = true}},
      {"Calls from a\na,b\nb,c\n", named_chain},
      {"About a\nfrom,to\na,b\nb,c\n", named_chain},
  });
}

TEST(Table, TakesNoRowNumbersForSources) {
  check({
      {"0,10,11\n1,10,12\n2,11,13\n4,13,14\n5,15,11\n6,16,10\n", "F023:1"},
      {"34,3,0\n17,2,0\n1,0,1\n48,3,1\n26,1,2\n19,0,3\n", "F023:1"},
      // The sources of a tree do not repeat either.
      {"2,1,1\n3,1,2\n4,2,1\n5,3,4\n6,4,2\n", "6 5: 2>1 3>1 4>2 5>3 6>4"},
      {"70,11,5\n31,12,4\n55,11,1\n90,13,5\n42,14,3\n", "9 5: 31>12 42>14 55>11 70>11 90>13"},
  });
}

TEST(Table, TakesNoPunctuationForPartOfAName) {
  check({
      {"a,b  # at startup\nb,c\n", "F020:1"},
      {"from\tto\na\tb\nb\tc # last\n", "F020:3"},
      {"a,b  # one, two\n\"b\",\"c\" # last\n", named_chain, {.comments = true}},
      {"1,2 # one\n2,3\n", chain, {.comments = true}},
      {"from,to\na,\"Flat # 5\"\na,Issue #12\n", "3 2: a>Flat # 5 a>Issue #12"},
      {"a,b,x # one\nb,c,x\n", named_chain},
      {"a,b,x # one\nb,c,x\n", "F020:1", {.labels = true}},
      {"a: b\nb: c\n", "F023:1"},
      {"caller: callee\na: b\nb: c\n", "F023:2"},
      {"a: b:\nb: c:\n", "3 2: a:>b: b:>c:"},
      {"b <- a\nb -> c\n", "F023:1"},
      {"| caller | callee |\n|---|---|\n| a | b |\n| b | c |\n", "F023:2"},
      {"| caller | callee |\n| a | b |\n| b | c |\n", named_chain},
      {"who  whom\n---  ----\na    b\nb    c\n", "F023:2"},
      {" caller | callee\n--------+-------\n a | b\n b | c\n(2 rows)\n", "F023:2"},
      {"Calls\n=====\na,b\nb,c\n", named_chain},
      {"from,to\n\"--\",\"==\"\n", "2 1: -->=="},
  });
}

TEST(Table, IgnoresNoCommentThatReversesTheEdges) {
  check({
      {"# callee,caller\n# exported today\nb,a\nc,b\n", "F023:1"},
      {"# callee caller\n\nb a\nc b\n", "F023:1"},
      {"# columns: callee, caller\nb,a\nc,b\n", "F023:1"},
      {"# callee <- caller\nb a\nc b\n", "F023:1"},
      {"# caller,callee\n# exported today\na,b\nb,c\n", named_chain},
      {"# Links to pages from 2008\n# today\na b\nb c\n", named_chain},
  });
}

TEST(Table, ReadsWhatNetworkXWritesOrRefusesIt) {
  const std::string edges = many_rows([](int i) { return fmt::format("n{} n{} {{}}", i, i + 1); });
  check({
      {"#x.py\n# \nmain 2\nparse {}\ninit {}\nparse 0\ninit 0\n", "F028:3"},
      {"1 0\n2 1\n1 {'a': 1, 'b': 2}\n", "F028:2"},
      {"a b {'kind': 'x'}\nb c {'kind': 'y'}\n", "F020:1", {.labels = true}},
      {"a,b,{'k': 1, 'w': 2}\nb,c,{}\n", named_chain},
      {"my app lib a {}\nlib a lib b {}\n", "F020:1"},
      {"(0, 0) (1, 0) {}\n(0, 0) (0, 1) {}\n", "F020:1"},
      {edges + "my app n1 {}\n", "F020:1601"},
      {"my app\tlib a\t{'k': 1, 'w': 2}\nlib a\tb\t{}\n", "3 2: lib a>b my app>lib a"},
      {",10,11\n10,0.0,1.0\n11,0.0,0.0\n", "F023:2"},
  });
}

TEST(Table, KeepsDifferentNamesApart) {
  check({
      {"x\t\"hello\"\nx\thello\n", "F023"},
      {"x\t\"hello\"\nx\thello\n", "3 2: x>\"hello\" x>hello", {.quotes = false}},
      {"x\t\"hello\"\nx\thello\n", "2 2: x>hello x>hello", {.quotes = true}},
      {"x\ta \nx\ta\n", "3 2: x>a x>a ", {.quotes = false}},
      {"x,\"a \"\nx,\"a\"\n", "3 2: x>a x>a "},
      {"\"1\",\" 2\"\n\"2\",\"3\"\n", chain},
      {"a:b\nb:c\n", named_chain, {.separator = ':'}},
      {"a\"b\n", "F029", {.separator = '"'}},
  });
}

TEST(Table, ReadsJoinedFiles) {
  const std::string mark = "\xEF\xBB\xBF";
  check({
      {mark + "a,b\n" + mark + "b,c\n", named_chain},
      {mark + "1 2\n" + mark + "# more\n" + mark + "2 3\n", chain},
      {mark + "from,to\r\na,b\r\n" + mark + "from,to\r\nb,c\r\n", named_chain},
      {",u,v\n0,10,20\n,u,v\n0,20,30\n", tens},
      {"from,to\na,to\nfrom,to\n", "F023:3", {.header = true}},
  });
}

TEST(Table, ChecksTheCountsInItsComments) {
  check({
      {"# Directed graph\n# Nodes: 400 Edges: 1000\n1\t2\n2\t3\n", "F022:2"},
      {"# Nodes: 400 Edges: 1000\n", "F022:1"},
      {"# Nodes: 3 Edges: 1\n1 2\n2 3\n", "F022:1"},
      {"# Nodes: 2 Edges: 2\n1 2\n2 3\n", "F022:1"},
      {"% asym unweighted\n% 3 3 3\n1 2\n2 3\n", "F022:2"},
      {"# Nodes: 400 Edges: 1000\n1 2\n2 3\n", chain, {.ignore_counts = true}},
      {"# Nodes: 5 Edges: 2\n1 2\n2 3\n", chain},
      {"% sym unweighted\n% 2 3 3\n1 2\n2 3\n", two_way_chain},
      {"# Undirected graph: x\n# Nodes: 2 Edges: 1\n1 2\n2 1\n", "2 2: 1>2 1>2 2>1 2>1"},
  });
}

TEST(GraphFile, ReadsEveryGzipMemberOrNone) {
  const std::string first = read_file(gzipped_file("first", "1 2\n"));
  const std::string second = read_file(gzipped_file("second", "2 3\n"));
  const auto read = [](const std::string& bytes) { return outcome(scratch_file("joined.gz", bytes), {}); };
  EXPECT_EQ(read(first + second), chain);
  EXPECT_EQ(read(first + second + std::string(512, '\0')), chain);
  EXPECT_EQ(read(first + "2 3\n"), "F025");
  EXPECT_EQ(read(first + "\0"s + second.substr(1)), "F025");
  for (std::size_t at = 0; at < second.size(); ++at) {
    std::string changed = second;
    changed[at] ^= 0x55;
    // Nothing guards a member's time and system, or the padding of its last block.
    EXPECT_THAT(read(first + changed), ::testing::AnyOf("F025", std::string(chain))) << at;
    EXPECT_EQ(read(first + second.substr(0, std::max<std::size_t>(at, 1))), "F025") << at;
  }
}

TEST(GraphFile, RefusesOtherFormatsByName) {
  const std::vector<std::pair<std::string, std::string>> formats = {
      {"% x\n*Vertices 3\n1 \"a\"\n*Arcs\n1 2\n", "Pajek"},
      {"c x\np tw 3 2\n1 2\n2 3\n", "PACE"},
      {"p cnf 2 1\n1 2 0\n", "CNF"},
      {"graph [\n  node [\n    id 0\n", "GML"},
      {"Creator \"x\"\ngraph\n[\n", "GML"},
      {"<?xml version='1.0'?>\n<gexf>\n", "GEXF"},
      {"{\n  \"nodes\": []\n}\n", "JSON"},
      {"[[1, 2], [2, 3]]\n", "JSON"},
      {"[1, 2]\n[2, 3]\n", "JSON"},
      {"nodedef>name VARCHAR\na\n", "GDF"},
      {"PK\x03\x04", "xlsx"},
      {"PAR1\x15\x04", "Parquet"},
      {"BZh11AY&SY", "bzip2"},
      {"\x04\x22\x4D\x18", "lz4"},
      {std::string(257, '\0') + "ustar\0"s, "tar"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "Git LFS"},
  };
  for (const auto& [text, name] : formats) {
    EXPECT_THAT([&text = text] { read_graph(scratch_file("nameless", text)); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(name)));
  }
  check({
      {"graph theory\ntheory PAR1\n", "3 2: graph>theory theory>PAR1"},
      {"PAR1,PAR2\n", "2 1: PAR1>PAR2"},
      {"[[a]],[[b]]\n", "2 1: [[a]]>[[b]]"},
  });
}

}  // namespace
}  // namespace lockstep::testing
