// A graph file or a saved graph is refused, or all that it holds can be used.
#include <lockstep/graph_file.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "formats/graph/saved_graph.h"
#include "fuzz/targets.h"
#include "library/graph/serial.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::fuzz {
namespace {

// The bits of the first byte. Those above them are the format. `has_header` alone asks for weights.
constexpr u8 has_labels = 1;
constexpr u8 has_names = 2;
constexpr u8 is_undirected = 4;
constexpr u8 says_header = 8;
constexpr u8 has_header = 16;

GraphFileOptions graph_options(u8 bits) {
  constexpr u8 formats = static_cast<u8>(GraphFormat::Metis) + 1;
  return {.format = static_cast<GraphFormat>((bits >> 5) % formats),
          .header = (bits & says_header) != 0 ? std::optional((bits & has_header) != 0) : std::nullopt,
          .names = (bits & has_names) != 0,
          .labels = (bits & has_labels) != 0,
          .undirected = (bits & is_undirected) != 0,
          .threads = 1,
          .weights = (bits & (says_header | has_header)) == has_header};
}

Seeds graph_seeds() {
  Seeds seeds;
  for (const char* text : {
           "# Undirected graph: x.txt\n# FromNodeId\tToNodeId\n101\t102\t1\n121\t4294967296\t2\n",
           "\xEF\xBB\xBFsep=;\r\nfrom;to;kind\r\n1;2;0,5\r\n;;\r\n2;3;1,5\r\n",
           "Flights, 2008\n,source,target,kind\n0,New York,\"Paris, \"\"TX\"\"\",x\n1,b,c,y\n",
           "% sym unweighted\na b x\nb c load_1\n",
           "1 2 {'a': 1}\n2 3 {}\n",
           "%%MatrixMarket matrix coordinate real symmetric\n%\n3 3 2\n2 1 0\n\n3 2 -1e3\n",
           "c x\np sp 4 2\na 1 2 5\na 2 3 7\n",
           "p edge 3 2\ne 1 2\ne 2 3\n",
           "% x\n3 2\n2\n1 3\n2\n",
           "3 2 111 2\n1 5 5 2 8\n1 5 5 1 8 3 9\n1 5 5 2 9\n",
           "strict digraph g { a:p -> {b \"%c\"} [label=<x>, weight=2]; subgraph s { b -> a } }\n",
           R"(<graphml><key id='d' attr.name='weight'><default>2</default></key><graph><node id='a'/>
<node id='b'/><edge source='a' target='b' directed='false'><data key='d'>1</data></edge></graph></graphml>)",
       }) {
    for (const int options : {0, +has_labels, +has_header, has_names | is_undirected, has_labels | 6 << 5})
      seeds.push_back(static_cast<char>(options) + std::string(text));
  }
  gzFile packed = gzopen(scratch_path("graph.gz").c_str(), "wb0");
  gzputs(packed, "1 2\n2 3\n");
  gzclose(packed);
  seeds.push_back('\0' + read_file(scratch_path("graph.gz")));
  return seeds;
}

/// Reads every array and name, and searches both ways.
void use(const GraphFile& graph) {
  const u32 nodes = graph.adjacency.node_count();
  require(graph.nodes.size() == nodes, "each node has a name");
  for (const Csr& rows : {graph.adjacency.outgoing(), graph.adjacency.incoming()}) {
    require(rows.offsets.size() == nodes + u64{1} && std::ranges::is_sorted(rows.offsets) &&
                rows.offsets.back() == rows.targets.size(),
            "the offsets fit the edges");
    for (const u32 target : rows.targets) require(target < nodes, "an edge leads to a node");
    for (const u32 label : rows.labels) require(label < graph.labels.size(), "a label has a name");
    require(rows.weights.empty() || rows.weights.size() == rows.targets.size(),
            "each edge has a weight, or none");
  }
  if (nodes == 0) return;
  for (const Direction direction : {Direction::Forward, Direction::Backward})
    graph::serial::distances(graph.adjacency.undirected(1), std::array{0U}, {.direction = direction});
}

/// Whether each of the first names is found where it stands.
bool finds_its_names(const GraphFile& graph) {
  constexpr u32 most_tried = 64;
  bool finds_all = true;
  for (const Names& names : {graph.nodes, graph.labels}) {
    for (u32 i = 0; i < std::min(names.size(), most_tried); ++i) finds_all &= names.find(names[i]) == i;
  }
  return finds_all;
}

/// A header of a few bytes may rightly ask for gigabytes of nodes without edges.
bool may_declare_many_nodes(std::string_view text, GraphFormat format) {
  if (format >= GraphFormat::Edges && format <= GraphFormat::Tsv) return false;
  for (const char* at = text.data(); at < text.data() + text.size();) {
    u64 number = 0;
    at = std::max(at + 1, std::from_chars(at, text.data() + text.size(), number).ptr);
    if (number > 20'000 && number <= limits::graph_nodes) return true;
  }
  return false;
}

bool check_graph(std::string_view input) {
  const GraphFileOptions options = graph_options(take_byte(input));
  if (may_declare_many_nodes(input, options.format)) return false;
  const std::string path = scratch_file("graph", input);
  const std::optional<GraphFile> graph = unless_refused([&] { return read_graph(path, options); });
  if (!graph) return false;
  use(*graph);
  require(finds_its_names(*graph), "a name finds its node or label");
  // The file's own lines make lists of nodes that are often right.
  unless_refused([&] { return read_queries(path, *graph); });
  unless_refused([&] { return find_labels(*graph, input.substr(input.size() - input.size() / 8)); });
  return true;
}

Seeds saved_graph_seeds() {
  Seeds seeds;
  for (const std::string& seed : graph_seeds()) {
    std::string_view text = seed;
    const GraphFileOptions options = graph_options(take_byte(text));
    const auto graph = unless_refused([&] { return read_graph(scratch_file("graph", text), options); });
    if (!graph) continue;
    save_graph(scratch_path("saved"), *graph);
    seeds.push_back(read_file(scratch_path("saved")));
  }
  return seeds;
}

/// As src/formats/graph/saved_graph.cpp lays it out, for sections of up to 1 MiB.
std::string with_graph_checksum(std::string file) {
  constexpr u64 checksum_at = 24;
  constexpr u64 header_bytes = 192;
  constexpr u64 alignment = 64;
  if (file.size() < header_bytes) return file;
  const std::span<const std::byte> bytes = bytes_of(file);
  std::memset(&file[checksum_at], 0, sizeof(u64));
  std::vector<u64> sums = {bulk_digest_of(bytes.first(header_bytes))[0]};
  for (u64 field = checksum_at + sizeof(u64), at = header_bytes; field < header_bytes; field += sizeof(u64)) {
    u64 size = 0;
    std::memcpy(&size, &file[field], sizeof size);
    if (at > file.size() || size > file.size() - at) return file;
    if (size != 0) sums.push_back(bulk_digest_of(bytes.subspan(at, size))[0]);
    at += size + -size % alignment;
  }
  std::memcpy(&file[checksum_at], bulk_digest_of(std::as_bytes(std::span(sums))).data(), sizeof(u64));
  return file;
}

bool check_saved_graph(std::string_view input) {
  if (!input.starts_with(formats::saved_graph_signature)) return false;
  const std::string path = scratch_file("saved", with_graph_checksum(std::string(input)));
  const std::optional<GraphFile> graph = unless_refused([&] { return read_graph(path, {.threads = 1}); });
  if (!graph) return false;
  use(*graph);
  finds_its_names(*graph);  // Forged names may repeat, and then only one of them is found.
  return true;
}

}  // namespace

const Target graph_target{"graph", graph_seeds, check_graph};
const Target saved_graph_target{"saved_graph", saved_graph_seeds, check_saved_graph};

}  // namespace lockstep::fuzz
