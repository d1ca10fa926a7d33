// Reads DOT with Graphviz's own parser, so defaults, subgraphs, ports and `strict` mean what they do there.
#include <fmt/core.h>
#include <graphviz/cgraph.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "formats/graph/fields.h"
#include "formats/graph/foreign_formats.h"
#include "formats/graph/markup_graph.h"
#include "support/fork.h"
#include "support/host_memory.h"
#include "support/text.h"

// A file that ends in an open comment or string would leave cgraph's lexer inside it for the next file. The
// releases of Graphviz that lack this function have no such state.
extern "C" [[gnu::weak]] int aaglex_destroy();

namespace lockstep::formats {
namespace {

constexpr u32 most_attributes = 200;

using DotGraph = std::unique_ptr<Agraph_t, decltype(&agclose)>;

std::string read_whole(InputStream& input, const MarkupGraph& graph) {
  constexpr std::size_t block_bytes = 1 << 20;
  // cgraph ends the process if it runs out of memory, and it takes about this much for each byte of text.
  constexpr u64 growth = 30;
  refuse_binary_formats(input);
  std::string text;
  for (std::size_t count = block_bytes; count == block_bytes;) {
    const std::size_t size = text.size();
    text.resize(size + block_bytes);
    count = input.read({&text[size], block_bytes});
    text.resize(size + count);
    require_host_memory(growth * text.size());
    graph.report_progress(input);
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

// One use of cgraph, whose parser and error handler are the process's.
class Parser {
 public:
  explicit Parser(std::string_view text) : lock_(mutex), rest_(text) {
    current = this;
    input_.afread = [](void*, char* to, int room) {
      if (current->has_too_many_attributes()) return 0;
      const std::size_t count = current->rest_.copy(to, room);
      current->rest_.remove_prefix(count);
      return static_cast<int>(count);
    };
    // cgraph forgets the ids that start with `%` once it has read the graph, so each is noted as it is made.
    ids_.idregister = [](void*, int kind, void* object) {
      if (kind == AGNODE) current->node_ids_.emplace_back(agnameof(object));
      if (kind == AGRAPH) current->root_ = agroot(object);
    };
    ids_.close = [](void* state) {
      current->root_ = nullptr;
      AgIdDisc.close(state);
    };
    discipline_.io = &input_;
    discipline_.id = &ids_;
    other_handler_ = agseterrf([](char* message) {
      current->complaints_ += message;
      return 0;
    });
    other_level_ = agseterr(AGWARN);
    agsetfile(nullptr);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    if (aaglex_destroy != nullptr) aaglex_destroy();
    agreseterrors();
    agseterr(other_level_);
    agseterrf(other_handler_);
    current = nullptr;
  }

  /// Null at the end of the text, or after an error.
  DotGraph next_graph() { return {agread(this, &discipline_), agclose}; }
  /// In the order of the nodes.
  const std::vector<std::string>& node_ids() const { return node_ids_; }
  /// The warnings too, since they are of text that is not read as it was meant, such as the id `1a`.
  const std::string& complaints() const { return complaints_; }

  /// Once this is true, the parser gets no more text. cgraph keeps every attribute at every node or edge, so
  /// many would take quadratic time.
  bool has_too_many_attributes() {
    for (const int kind : {AGRAPH, AGNODE, AGEDGE}) {
      u32 count = 0;
      for (Agsym_t* symbol = nullptr;
           root_ != nullptr && (symbol = agnxtattr(root_, kind, symbol)) != nullptr;)
        ++count;
      is_cut_short_ = is_cut_short_ || count > most_attributes;
    }
    return is_cut_short_;
  }

 private:
  static inline std::mutex mutex;
  static inline Parser* current = nullptr;

  ForkSafeLock lock_;
  std::string_view rest_;
  Agiodisc_t input_ = AgIoDisc;
  Agiddisc_t ids_ = AgIdDisc;
  Agdisc_t discipline_ = AgDefaultDisc;
  agusererrf other_handler_;
  agerrlevel_t other_level_;
  std::vector<std::string> node_ids_;
  std::string complaints_;
  Agraph_t* root_ = nullptr;  // While it is open.
  bool is_cut_short_ = false;
};

Error refusal(std::string_view complaints, const MarkupGraph& graph) {
  std::string_view first = take_line(complaints);
  first.remove_prefix(std::min(first.find(": ") + 2, first.size()));
  const std::size_t mark = first.find("in line ");
  const std::string_view number = mark == first.npos ? "" : first.substr(mark + std::strlen("in line "));
  const auto line = static_cast<u32>(whole_number(number.substr(0, number.find(' '))).value_or(0));
  if (first.starts_with("memory exhausted")) {
    return graph.malformed("this statement chains or nests more than Graphviz reads",
                           "split it into shorter ones.", line);
  }
  return graph.malformed(
      "this is not valid DOT: " + printable(first.substr(0, 200)),
      "correct it, and put double quotes around each id that is not a plain word or number.", line);
}

// The first line of a label, and in a record that of its first field: `main` for LLVM's
// `{main|{<s0>T|<s1>F}}`.
std::string name_in_label(std::string_view label, bool is_record) {
  std::string name;
  for (std::size_t at = 0; at < label.size(); ++at) {
    const bool is_escaped = label[at] == '\\' && at + 1 < label.size();
    const char c = label[is_escaped ? ++at : at];
    const bool is_mark = is_record && !is_escaped;
    if (is_escaped && c == 'N') return "";  // It stands for the id.
    if (is_mark && c == '<') {
      at = std::min(label.find('>', at), label.size());
    } else if (c == '\n' || (is_escaped && std::strchr("nlr", c) != nullptr) ||
               (is_mark && std::strchr("{|}", c) != nullptr)) {
      if (!trim(name).empty()) break;
    } else {
      name += c;
    }
  }
  const std::string_view bare = trim(name);
  return std::string(is_record && bare.ends_with(':') ? bare.substr(0, bare.size() - 1) : bare);
}

// One attribute of the nodes or of the edges.
class Attribute {
 public:
  Attribute(Agraph_t* dot, int kind, std::string name)
      : symbol_(name.empty() ? nullptr : agattr(dot, kind, name.data(), nullptr)) {}
  std::string_view of(void* object) const { return symbol_ == nullptr ? "" : agxget(object, symbol_); }

 private:
  Agsym_t* symbol_;
};

void collect(Agraph_t* dot, std::span<const std::string> ids, MarkupGraph& graph) {
  for (const int kind : {AGNODE, AGEDGE}) {
    for (Agsym_t* symbol = agnxtattr(dot, kind, nullptr); symbol != nullptr;
         symbol = agnxtattr(dot, kind, symbol))
      graph.declare(kind == AGNODE ? MarkupGraph::Owner::Node : MarkupGraph::Owner::Edge, symbol->name);
  }
  const Attribute name(dot, AGNODE, graph.name_attribute());
  const Attribute shape(dot, AGNODE, "shape");
  std::vector<Agedge_t*> edges;
  std::unordered_map<Agnode_t*, u32> number_of;
  for (Agnode_t* node = agfstnode(dot); node != nullptr; node = agnxtnode(dot, node)) {
    const u32 number = graph.node(ids[number_of.size()]);
    number_of.emplace(node, number);
    graph.set_name(number, graph.name_attribute() == "label"
                               ? name_in_label(name.of(node), shape.of(node).ends_with("record"))
                               : std::string(name.of(node)));
    for (Agedge_t* edge = agfstout(dot, node); edge != nullptr; edge = agnxtout(dot, edge))
      edges.push_back(edge);
  }

  const Attribute label(dot, AGEDGE, graph.label_attribute());
  const Attribute weight(dot, AGEDGE, graph.weight_attribute());
  const bool is_undirected = agisdirected(dot) == 0;
  graph.set_default_direction(is_undirected);
  // An invisible edge only steers the layout, as the one does that GCC draws from each entry to its exit.
  const Attribute style(dot, AGEDGE, "style");
  std::erase_if(edges,
                [&](Agedge_t* edge) { return style.of(edge).find("invis") != std::string_view::npos; });
  std::ranges::sort(edges, {}, [](Agedge_t* edge) -> u64 { return AGSEQ(edge); });
  for (Agedge_t* edge : edges) {
    graph.add({number_of[agtail(edge)], number_of[aghead(edge)], is_undirected, trim(label.of(edge)),
               weight.of(edge)});
  }
}

}  // namespace

void read_dot(InputStream& input, MarkupGraph& graph) {
  const std::string text = read_whole(input, graph);
  if (text.find('\0') != std::string::npos)
    throw graph.malformed("the file has zero bytes: it is binary or UTF-16", "save it as UTF-8.");
  Parser parser(
      std::string_view(text).substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  const DotGraph dot = parser.next_graph();
  const DotGraph another = dot ? parser.next_graph() : DotGraph(nullptr, agclose);
  if (parser.has_too_many_attributes()) {
    throw graph.malformed(
        fmt::format("the nodes, edges or subgraphs have over {} different attributes", most_attributes),
        "remove those that are not needed.");
  }
  if (!parser.complaints().empty()) throw refusal(parser.complaints(), graph);
  if (!dot) throw graph.malformed("the file holds no graph", "write one, such as `digraph { a -> b }`.");
  if (another) {
    throw graph.malformed("the file holds several graphs",
                          "give one, or make each a `subgraph` of one to join their nodes by id.");
  }
  collect(dot.get(), parser.node_ids(), graph);
}

}  // namespace lockstep::formats
