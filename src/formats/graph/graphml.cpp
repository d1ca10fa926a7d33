// Reads GraphML as a stream of elements. Nested graphs are flattened, and ports are ignored.
#include <fmt/core.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "formats/graph/foreign_formats.h"
#include "formats/graph/markup_graph.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

std::string_view text_of(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::string_view stripped(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// The attributes of an element, as libxml2 passes them: five pointers for each.
struct Attributes {
  std::span<const xmlChar*> pointers;

  std::optional<std::string_view> operator[](std::string_view name) const {
    for (std::size_t at = 0; at < pointers.size(); at += 5) {
      if (text_of(pointers[at]) == name && pointers[at + 1] == nullptr)
        return std::string_view(reinterpret_cast<const char*>(pointers[at + 3]),
                                pointers[at + 4] - pointers[at + 3]);
    }
    return std::nullopt;
  }
};

// One attribute of nodes or edges. NetworkX declares a key for each type that its values have.
struct Wanted {
  std::vector<std::string> keys;
  std::string fallback;

  bool has(std::string_view key) const { return std::ranges::count(keys, key) != 0; }
};

class GraphMlReader {
 public:
  explicit GraphMlReader(MarkupGraph& graph) : graph_(graph) {}

  void read(InputStream& input) {
    static std::once_flag is_started;
    std::call_once(is_started, xmlInitParser);
    xmlSAXHandler handler = handlers();
    const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> owned(
        xmlCreatePushParserCtxt(&handler, this, nullptr, 0, nullptr), [](xmlParserCtxt* context) {
          xmlFreeDoc(context->myDoc);
          xmlFreeParserCtxt(context);
        });
    if (!owned) throw std::bad_alloc();
    context_ = owned.get();
    // A declaration of an entity is refused, so only the five of XML itself are replaced. No other file is
    // opened.
    xmlCtxtUseOptions(context_, XML_PARSE_NOENT | XML_PARSE_NONET | XML_PARSE_HUGE);

    std::vector<char> block(1 << 16);
    for (bool is_last = false; !is_last;) {
      const std::size_t count = input.read(block);
      is_last = count < block.size();
      const int status = xmlParseChunk(context_, block.data(), static_cast<int>(count), is_last ? 1 : 0);
      if (failure_) std::rethrow_exception(failure_);
      if (status != 0 && context_->wellFormed == 0) refuse_xml("it cannot be decoded", line());
      if (++blocks_ % 128 == 0 || is_last) graph_.report_progress(input);
    }
    if (graphs_ == 0) throw graph_.malformed("the file holds no `<graph>`", "give a GraphML file with one.");
    for (u32 node = 0; node < graph_.node_count(); ++node) {
      if (first_mentions_[node] == declared) continue;
      throw graph_.malformed(
          fmt::format("this edge names {}, which no `<node>` declares", in_quotes(graph_.id_of(node))),
          "declare the node, or correct the edge.", first_mentions_[node]);
    }
  }

 private:
  static constexpr u32 declared = ~u32{0};
  static constexpr std::size_t most_depth = 1000;

  enum class Kind : u8 { Other, Root, Key, Graph, Node, Edge };

  // An element that is open. A node's `label` is its name.
  struct Element {
    Kind kind = Kind::Other;
    bool is_undirected = false;
    u32 source = 0;
    u32 target = 0;
    u32 line = 0;
    std::string key;
    std::string label;
    std::string weight;
  };

  // No exception may pass through the C library.
  template <class Action>
  static void guarded(void* self, const Action& action) {
    auto& reader = *static_cast<GraphMlReader*>(self);
    try {
      if (!reader.failure_) action(reader);
    } catch (...) {
      reader.failure_ = std::current_exception();
    }
  }

  static xmlSAXHandler handlers() {
    xmlSAXHandler handler{};
    handler.initialized = XML_SAX2_MAGIC;
    handler.startElementNs = [](void* self, const xmlChar* name, const xmlChar*, const xmlChar*, int,
                                const xmlChar**, int count, int, const xmlChar** attributes) {
      guarded(self, [&](GraphMlReader& reader) {
        reader.open(text_of(name), {{attributes, 5 * static_cast<std::size_t>(count)}});
      });
    };
    handler.endElementNs = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, [](GraphMlReader& reader) { reader.close(); });
    };
    handler.characters = handler.cdataBlock = [](void* self, const xmlChar* text, int length) {
      guarded(self, [&](GraphMlReader& reader) {
        if (reader.value_depth_ == reader.open_.size())
          reader.value_.append(reinterpret_cast<const char*>(text), length);
      });
    };
    handler.entityDecl = [](void* self, const xmlChar*, int, const xmlChar*, const xmlChar*, xmlChar*) {
      guarded(self, [](GraphMlReader& reader) {
        reader.refuse("entities that a file declares are not read", "write their text in their place.");
      });
      xmlStopParser(static_cast<GraphMlReader*>(self)->context_);
    };
    handler.serror = [](void* self, auto* error) {
      if (error->level == XML_ERR_WARNING || error->domain == XML_FROM_NAMESPACE) return;
      guarded(self, [&](GraphMlReader& reader) { reader.refuse_xml(error->message, error->line); });
    };
    return handler;
  }

  u32 line() const { return xmlSAX2GetLineNumber(context_); }

  [[noreturn]] void refuse(std::string message, std::string fix) const {
    throw graph_.malformed(std::move(message), std::move(fix), line());
  }

  [[noreturn]] void refuse_xml(const char* message, u32 line) const {
    const std::string_view text = message == nullptr ? "" : message;
    throw graph_.malformed(
        "this is not valid XML: " + printable(text.substr(0, std::min<std::size_t>(text.find('\n'), 200))),
        "check that the file is whole, and export it again.", line);
  }

  std::string_view required(const Attributes& attributes, std::string_view element,
                            std::string_view name) const {
    const std::optional<std::string_view> value = attributes[name];
    if (!value) refuse(fmt::format("this `<{}>` has no `{}`", element, name), "give it one.");
    return *value;
  }

  // Whether the attribute has one of the words for "undirected".
  bool is_undirected(const Attributes& attributes, std::string_view name, bool otherwise) const {
    const std::optional<std::string_view> value = attributes[name];
    if (!value) return otherwise;
    if (value == "undirected" || value == "false" || value == "0") return true;
    if (value == "directed" || value == "true" || value == "1") return false;
    refuse(fmt::format("`{}` cannot be {}", name, in_quotes(*value)),
           name == "directed" ? "write `true` or `false`." : "write `directed` or `undirected`.");
  }

  u32 mention(std::string_view id) {
    const u32 node = graph_.node(id);
    if (node == first_mentions_.size()) first_mentions_.push_back(line());
    return node;
  }

  void open(std::string_view name, const Attributes& attributes) {
    if (open_.empty() && name != "graphml")
      refuse(fmt::format("the document is {}, and not `graphml`", in_quotes(name)), "export it as GraphML.");
    if (open_.size() == most_depth) refuse("elements are nested too deeply", "flatten the graph.");
    const Kind parent = open_.empty() ? Kind::Other : open_.back().kind;
    const bool has_data = parent == Kind::Node || parent == Kind::Edge;
    Element element{.kind = open_.empty() ? Kind::Root : Kind::Other};
    if (name == "key" && parent == Kind::Root) {
      element = open_key(attributes);
    } else if (name == "graph" && (parent == Kind::Root || has_data)) {
      if (parent == Kind::Root && ++graphs_ > 1)
        refuse("the file holds several graphs", "give a file with one.");
      element = {Kind::Graph, is_undirected(attributes, "edgedefault", false)};
      if (parent == Kind::Root) graph_.set_default_direction(element.is_undirected);
    } else if (name == "node" && parent == Kind::Graph) {
      element = {
          .kind = Kind::Node, .source = mention(required(attributes, name, "id")), .label = name_.fallback};
      if (std::exchange(first_mentions_[element.source], declared) == declared)
        refuse("a second node has the id " + in_quotes(graph_.id_of(element.source)), "give each its own.");
    } else if (name == "edge" && parent == Kind::Graph) {
      element = {.kind = Kind::Edge,
                 .is_undirected = is_undirected(attributes, "directed", open_.back().is_undirected),
                 .source = mention(required(attributes, name, "source")),
                 .target = mention(required(attributes, name, "target")),
                 .line = line(),
                 .label = label_.fallback,
                 .weight = weight_.fallback};
    } else if ((name == "hyperedge" || name == "locator") &&
               (parent == Kind::Graph || parent == Kind::Node)) {
      refuse(fmt::format("a `<{}>` is not read", name),
             "write the graph with plain nodes and edges, in one file.");
    } else if (name == "data" && has_data) {
      start_value(open_.size() - 1, required(attributes, name, "key"));
    } else if (name == "default" && parent == Kind::Key) {
      start_value(open_.size() - 1, open_.back().key);
    } else if (name == "NodeLabel" || name == "EdgeLabel") {
      open_drawn_label();
    }
    open_.push_back(std::move(element));
  }

  Element open_key(const Attributes& attributes) {
    const std::string id(required(attributes, "key", "id"));
    const std::string_view name = attributes["attr.name"].value_or(id);
    const std::string_view domain = attributes["for"].value_or("all");
    const auto note = [&](Wanted& wanted, const std::string& attribute, std::string_view owner) {
      if (!attribute.empty() && name == attribute && (domain == owner || domain == "all"))
        wanted.keys.push_back(id);
    };
    if (domain == "node" || domain == "all") graph_.declare(MarkupGraph::Owner::Node, name);
    if (domain == "edge" || domain == "all") graph_.declare(MarkupGraph::Owner::Edge, name);
    note(name_, graph_.name_attribute(), "node");
    note(label_, graph_.label_attribute(), "edge");
    note(weight_, graph_.weight_attribute(), "edge");
    return {.kind = Kind::Key, .key = id};
  }

  // yEd keeps a label among the data that say how to draw its node or edge.
  void open_drawn_label() {
    const auto owner = std::find_if(open_.rbegin(), open_.rend(),
                                    [](const Element& each) { return each.kind != Kind::Other; });
    const std::string& attribute =
        owner->kind == Kind::Node ? graph_.name_attribute() : graph_.label_attribute();
    if (attribute == "label" && owner->label.empty()) start_value(open_.rend() - owner - 1, std::nullopt);
  }

  void start_value(std::size_t owner, std::optional<std::string_view> key) {
    value_.clear();
    value_depth_ = open_.size() + 1;
    value_owner_ = owner;
    value_key_ = key;
  }

  void finish_value() {
    Element& owner = open_[value_owner_];
    const auto assign = [&](Wanted& wanted, Kind kind, std::string& field) {
      const bool is_wanted = value_key_ ? wanted.has(*value_key_) : &field == &owner.label;
      if (is_wanted && owner.kind == kind) field = stripped(value_);
      if (is_wanted && owner.kind == Kind::Key && value_key_) wanted.fallback = stripped(value_);
    };
    assign(name_, Kind::Node, owner.label);
    assign(label_, Kind::Edge, owner.label);
    assign(weight_, Kind::Edge, owner.weight);
    value_depth_ = no_value;
  }

  void close() {
    if (value_depth_ == open_.size()) finish_value();
    Element& element = open_.back();
    if (element.kind == Kind::Node) graph_.set_name(element.source, std::move(element.label));
    if (element.kind == Kind::Edge)
      graph_.add({element.source, element.target, element.is_undirected, element.label, element.weight,
                  element.line});
    open_.pop_back();
  }

  static constexpr std::size_t no_value = ~std::size_t{0};

  MarkupGraph& graph_;
  xmlParserCtxt* context_ = nullptr;
  std::exception_ptr failure_;
  u64 blocks_ = 0;
  u32 graphs_ = 0;
  std::vector<Element> open_;
  std::vector<u32> first_mentions_;  // For each node the line of its first edge, or `declared`.
  Wanted name_, label_, weight_;

  // The text that is being collected: that of the element at this depth, for one of `open_`.
  std::string value_;
  std::size_t value_depth_ = no_value;
  std::size_t value_owner_ = 0;
  std::optional<std::string> value_key_;  // Unset for a drawn label.
};

}  // namespace

void read_graphml(InputStream& input, MarkupGraph& graph) {
  // XML declares its own encoding, which may be UTF-16.
  if (!input.starts_with("\xFF\xFE") && !input.starts_with("\xFE\xFF")) refuse_binary_formats(input);
  GraphMlReader(graph).read(input);
}

}  // namespace lockstep::formats
