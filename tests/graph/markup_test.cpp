// DOT and GraphML, and the weights of all formats.
#include "graph/file_cases.h"

namespace lockstep::testing {
namespace {

TEST(Dot, IsReadAsGraphvizReadsIt) {
  check({
      {"digraph { a -> b -> c }", named_chain},
      {"\xEF\xBB\xBF/* x\r\n*/\r\n// y\r\n# z\r\nDiGraph \"Call graph\"\r\n{\r\n\"a\":p:n -> b; b -> "
       "c\r\n}\r\n",
       named_chain},
      {"strict graph { 1 -- 2; 2 -- 1; 2 -- 3 }", two_way_chain},
      {"digraph { 10 -> 9; alone }", "3 1: 10>9"},
      {"digraph { subgraph cluster_0 { a -> {b c} } \"%1\" -> \"x\\\"\" + \"y\" }", "5 3: %1>x\"y a>b a>c"},
      {"digraph { a -> b; edge [label=x]; b -> c; c -> a [label=\"y z\"] }",
       "3 3: a>b/ b>c/x c>a/y z",
       {.labels = true}},
      {"digraph { a -> b [kind=k, weight=2, len=0.5] }",
       "2 1: a>b/k=0.5",
       {.labels = true, .weights = true, .label_from = "kind", .weight_from = "len"}},
      {"digraph { a -> b }", "2 1: a>b", {.evident_labels = true}},
      {"digraph{}", "0 0:"},
      {"// x\rdigraph { a -> b -> c; a -> c [style=invis] }\r", named_chain, {}, "a.dot"},
  });
}

TEST(Dot, NamesNodesByTheFirstLineOfTheirLabels) {
  check({
      {R"(digraph { node [shape=record]; N1 [label="{entry:\l  br\l|{<s0>T|<s1>F}}"]; N2 [label="{f\<int\>}"];
          N1:s0 -> N2; N1 -> N3 })",
       "3 2: entry>N3 entry>f<int>",
       {.name_from = "label"}},
      {R"dot(digraph { node [label="\N"]; a [label="f\n(g)"]; b [label=f]; a -> b -> c })dot",
       "3 2: f@a>f@b f@b>c",
       {.name_from = "label"}},
      {"digraph { a -> b }", "F029", {.name_from = "label"}},
      {"a b\nb c\n", "F029", {.name_from = "label"}},
  });
}

TEST(Dot, IsRefusedWithItsLineAndLeavesNoTrace) {
  std::string long_chain = "digraph { a";
  for (int i = 0; i < 20'000; ++i) long_chain += " -> a";
  std::string many_attributes = "digraph {";
  for (int i = 0; i < 20'000; ++i) many_attributes += fmt::format("n{0} [a{0}=1];", i);
  check({
      {many_attributes + "}", "F030"},
      {"digraph {\na -> b\nb -> ;\n}", "F030:3"},
      {"digraph {\na -> b\n", "F030:3"},
      {"digraph { a -- b }", "F030:1"},
      {"digraph { 1a -> b }", "F030:1"},
      {"digraph { a -> b } digraph { b -> c }", "F030"},
      {"// nothing\n", "F030", {}, "empty.dot"},
      {long_chain + "}", "F030:1"},
      {"digraph { a -> b }", "F029", {.labels = true}},
      {"digraph { a -> b }", "F029", {.columns = {"1", "2"}}},
      {"digraph { a -> b [weight=1]; b -> c }", "G007", {.weights = true}},
      {"digraph { a -> b -> c } /* open", named_chain},
      {"digraph { a -> b -> c }", named_chain},
  });
}

std::string graphml(std::string_view keys, std::string_view body, std::string_view direction = "directed") {
  return fmt::format(
      "<?xml version='1.0'?>\n<graphml xmlns='http://graphml.graphdrawing.org/xmlns'>{}\n<graph "
      "edgedefault='{}'>\n"
      "<node id='a'/><node id='b'/>\n{}</graph></graphml>",
      keys, direction, body);
}

TEST(GraphMl, IsReadWithItsKeysDefaultsAndNestedGraphs) {
  const std::string_view keys =
      "<key id='d0' for='edge' attr.name='weight' attr.type='long'/><key id='d1' for='edge' "
      "attr.name='weight'>"
      "<default>0.5</default></key><key id='d2' for='node' attr.name='label'/><key id='label' for='edge'/>";
  const std::string_view body =
      "<edge source='a' target='c'><data key='d0'> 2 </data><data "
      "key='label'><![CDATA[x<]]>&amp;</data></edge>"
      "<node id='c'><data key='d2'>see</data></node><edge source='b' target='a'/>";
  check({
      {graphml(keys, body), "3 2: a>c b>a"},
      {graphml(keys, body),
       "3 2: a>see/x<&=2 b>a/=0.5",
       {.labels = true, .weights = true, .name_from = "label"}},
      {graphml("", "<edge source='a' target='b'/>", "undirected"), "2 1: a>b b>a"},
      {graphml("", "<edge source='a' target='b' directed='false'/><edge source='a' target='a'/>"),
       "2 2: a>a a>b b>a"},
      {graphml(
           "",
           "<node id='c&amp;'><graph><node id='c::d'/><edge source='c::d' target='c&#38;'/></graph></node>"),
       "4 1: c::d>c&"},
      {graphml("",
               "<node id='c'><data key='g'><y:Shape "
               "xmlns:y='y'><y:NodeLabel>drawn<y:Model/></y:NodeLabel></y:Shape>"
               "</data></node><edge source='a' target='c'/>"),
       "3 1: a>drawn",
       {.name_from = "label"}},
      {"<?xml version='1.0' encoding='ISO-8859-1'?><graphml><graph><node id='\xE9'/><edge source='\xE9' "
       "target='\xE9'/>"
       "</graph></graphml>",
       "1 1: \xC3\xA9>\xC3\xA9"},
  });
}

TEST(GraphMl, IsRefusedWithItsLine) {
  std::string deep;
  for (int i = 0; i < 5000; ++i) deep += "<x>";
  check({
      {graphml("", "<edge source='a' target='z'/>"), "F030:5"},
      {graphml("", "<edge source='a'/>"), "F030:5"},
      {graphml("", "<node id='a'/>"), "F030:5"},
      {graphml("", "<hyperedge/>"), "F030:5"},
      {graphml("", "<edge source='a' target='b' directed='maybe'/>"), "F030:5"},
      {graphml("", "</graph><graph>"), "F030:5"},
      {graphml("", "<node id='c'>"), "F030:5"},
      {graphml("", deep), "F030:5"},
      {graphml("", "<edge source='a' target='b'/>"), "G007:5", {.weights = true}},
      {"<graphml><graph><node id='a'/>", "F030:1"},
      {"<graphml></graphml>", "F030"},
      {"<!DOCTYPE graphml [<!ENTITY e 'x'>]><graphml><graph><node id='&e;'/></graph></graphml>", "F030:1"},
      {"<gexf/>", "F030:1", {}, "a.graphml"},
  });
}

TEST(WeightedFile, HasItsWeightsInTheUsualPlace) {
  const GraphFileOptions weighted{.weights = true};
  constexpr std::string_view expected = "3 2: 1>2=5 2>3=0.25";
  check({
      {"1 2 5\n2 3 0.25\n", expected, weighted},
      {"% asym posweighted\n1 2 5 1700000000\n2 3 2.5e-1 1700000001\n", expected, weighted},
      {"from,to,year,Weight\n1,2,2001,5\n2,3,2002,0.25\n", expected, weighted},
      {"from,to,kind,count\n1,2,x,5\n2,3,y,0.25\n", expected, weighted},
      {"from,to,year,count\n1,2,2001,5\n2,3,2002,0.25\n",
       expected,
       {.weights = true, .weight_from = "count"}},
      {"from,to,weight,kind\n1,2,5,x\n", "2 1: 1>2/x=5", {.labels = true, .weights = true}},
      {"Source,Target,Type,Weight\na,b,Undirected,1\nb,c,Directed,2\n", "3 2: a>b=1 b>a=1 b>c=2", weighted},
      {"%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 5\n2 3 0.25\n", expected, weighted},
      {"p sp 3 2\na 1 2 5\na 2 3 0.25\n", expected, weighted},
      {"2 1 1\n2 7\n1 7\n", "2 1: 1>2=7 2>1=7", weighted, "a.graph"},

      {"1 2 5\n2 3 -1\n", "G007:2", weighted},
      {"from,to,weight\n1,2,5\n2,3,\n", "G007:3", weighted},
      {"from,to,weight\n1,2,nan\n", "G007:2", weighted},
      {"from;to;weight\n1;2;0,5\n", "G007:2", weighted},
      {"1 2\n2 3\n", "G007:1", weighted},
      {"1 2 {'weight': 1}\n", "G007:1", weighted},
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n", "G007:1", weighted},
      {"from,to,ms,line\n1,2,,10\n2,3,2.5,20\n", "F023:1", weighted},
      {"from,to,weight\n1,2,1,5\n", "F020:2", {.columns = {"1", "2"}, .weights = true}},
      {"from,to,count\n1,2,5\n", "F029:1", {.weights = true, .weight_from = "to"}},
  });
}

TEST(Table, HasEvidentLabelsOnlyInAColumnThatSaysSo) {
  const GraphFileOptions evident{.evident_labels = true};
  check({
      {"from,to,kind,line\na,b,x,7\nb,c,,8\n", "3 2: a>b/x b>c/", evident},
      {"from,to,line,kind\na,b,7,x\nb,c,8,y\n", named_chain, evident},
      {"1 2 x\n2 3 y\n", "3 2: 1>2/x 2>3/y", evident},
      {"1 2 5\n2 3 6\n", chain, evident},
      {"from,to,file\na,b,x\nb,c,y\n", named_chain, evident},
      {"from,to,line,file\na,b,7,x\n", "2 1: a>b/x", {.labels = true, .label_from = "file"}},
  });
}

}  // namespace
}  // namespace lockstep::testing
