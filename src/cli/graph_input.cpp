#include "cli/graph_input.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

// One line on a terminal, which is wiped when the loading ends.
class ProgressLine {
 public:
  ~ProgressLine() {
    if (is_shown_) std::fputs("\r\x1B[K", stderr);
  }

  void show(const ReadProgress& progress) {
    if (!is_terminal_ || (!is_shown_ && progress.bytes == progress.total_bytes)) return;
    is_shown_ = true;
    const std::string total =
        progress.total_bytes == 0 ? "" : fmt::format(" of {}", progress.total_bytes / 1'000'000);
    print_notice(fmt::format("\rreading the graph: {}{} MB{}\x1B[K", progress.bytes / 1'000'000, total,
                             progress.bytes == progress.total_bytes ? ", sorting its edges" : ""));
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
};

GraphFormat format_option(const Options& options) {
  // In the order of `GraphFormat`.
  static constexpr std::array<std::string_view, 9> names = {"auto",   "edges", "csv", "tsv",    "mtx",
                                                            "dimacs", "metis", "dot", "graphml"};
  const std::string given = options.text("--format", names.front());
  if (given == "snap" || given == "konect") return GraphFormat::Edges;
  const auto* const found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<GraphFormat>(found - names.begin());
  throw Error(codes::bad_option_value, fmt::format("`--format` cannot take {}", in_quotes(given)),
              "give edges (or snap, or konect), csv, tsv, mtx, dimacs, metis, dot or graphml.");
}

// Reads `--NAME` and `--no-NAME`.
std::optional<bool> switch_option(const Options& options, std::string_view name) {
  const std::string on = fmt::format("--{}", name);
  const std::string off = fmt::format("--no-{}", name);
  refuse_both(options, on, off);
  return options.has(on) || options.has(off) ? std::optional(options.has(on)) : std::nullopt;
}

std::optional<char> separator_option(const Options& options) {
  if (!options.has("--separator")) return std::nullopt;
  const std::string given = options.text("--separator");
  if (given == "tab" || given == "\\t") return '\t';
  if (given.size() == 1) return given.front();
  throw Error(codes::bad_option_value, fmt::format("`--separator` cannot take {}", in_quotes(given)),
              "give one character, or `tab`.");
}

GraphFile load_graph(const Options& options, GraphFileOptions how) {
  ProgressLine line;
  how.format = format_option(options);
  how.header = switch_option(options, "header");
  how.names = options.has("--names");
  how.labels = how.labels || options.has("--labels") || options.has("--label-from");
  how.undirected = options.has("--undirected");
  how.threads = options.threads();
  how.progress = [&](const ReadProgress& progress) { line.show(progress); };
  how.separator = separator_option(options);
  how.comments = switch_option(options, "comments");
  how.quotes = switch_option(options, "quotes");
  how.ignore_counts = options.has("--ignore-counts");
  how.label_from = options.text("--label-from");
  how.name_from = options.text("--name-from");
  if (options.has("--columns")) {
    const std::string columns = options.text("--columns") + ',';
    for (std::size_t start = 0; start < columns.size(); start += how.columns.back().size() + 1)
      how.columns.push_back(columns.substr(start, columns.find(',', start) - start));
  }
  return read_graph(options.text("GRAPH"), how);
}

std::string column_text(const TableColumn& column) {
  return column.name.empty() ? std::to_string(column.number) : printable(in_quotes(column.name));
}

void add_columns(JsonPrinter& json, const TableColumns& columns) {
  const auto add = [&](std::string_view role, const std::optional<TableColumn>& column) {
    if (!column) return;
    json.key(role).open_object().key("number").integer(column->number).key("name");
    (column->name.empty() ? json.null() : json.text(column->name)).close();
  };
  json.key("columns").open_object();
  add("source", columns.source);
  add("target", columns.target);
  add("label", columns.label);
  add("weight", columns.weight);
  add("direction", columns.direction);
  json.key("separator").text({&columns.separator, 1}).close();
}

}  // namespace

std::vector<Option> graph_options(std::initializer_list<Option> own) {
  std::vector<Option> all = {
      {"GRAPH", "",
       "An edge list, CSV, TSV, DOT, GraphML, Matrix Market, DIMACS or METIS file, or a saved graph",
       Count::Required}};
  all.insert(all.end(), own);
  all.insert(
      all.end(),
      {{"--labels", "L[,M]...", "Follow only edges with one of these labels; `*` matches any text",
        Count::Any},
       {"--avoid", "A[,B]...", "Never enter these nodes; `*` matches any text", Count::Any},
       {"--ignore-missing", "", "Skip the nodes and labels that the graph does not have"},
       {"--undirected", "", "Follow edges both ways"},
       {"--format", "F", "edges, csv, tsv, dot, graphml, mtx, dimacs or metis; by default it is detected"},
       {"--header", "", "The first row names the columns"},
       {"--no-header", "", "The first row is an edge"},
       {"--columns", "S,T[,L]", "The columns of source, target and label, by name or number from 1"},
       {"--separator", "C", "What separates the fields: `,`, `;`, `|`, `:`, a space or `tab`"},
       {"--comments", "", "Lines that start with # or % are comments, even if they look like edges"},
       {"--no-comments", "", "Lines that start with # or % are edges"},
       {"--quotes", "", "Double quotes enclose a field, also between tabs"},
       {"--no-quotes", "", "Double quotes are part of a name"},
       {"--ignore-counts", "", "Do not check the counts that SNAP's or KONECT's comments declare"},
       {"--names", "", "Ids are text, even where they look like numbers"},

       {"--name-from", "ATTRIBUTE", "In DOT and GraphML, name the nodes by this attribute, such as `label`"},
       {"--label-from", "FIELD", "The column or attribute that has the edges' labels"},
       device_option});
  return all;
}

GraphInput::GraphInput(const Options& options, GraphFileOptions how)
    : options_(options), file_(load_graph(options, std::move(how))) {
  for (const std::string& list : options.all("--labels")) {
    if (!within_.labels) within_.labels.emplace();
    // Without any labels the graph has been read wrongly, which is more than a missing name.
    const MissingName skip = file_.labels.size() == 0 ? MissingName() : on_missing("label");
    std::ranges::copy(find_labels(file_, list, skip), std::back_inserter(*within_.labels));
  }
  within_.avoid = nodes_in("--avoid");
}

MissingName GraphInput::on_missing(std::string_view word) {
  if (!options_.has("--ignore-missing")) return {};
  return [this, word](std::string_view name) {
    if (missing_.emplace(name).second)
      print_notice(fmt::format("skipped: the graph has no {} {}\n", word, printable(in_quotes(name))));
  };
}

std::string GraphInput::name_of(u32 node) const { return printable(file_.nodes[node]); }

std::string GraphInput::names_of(std::span<const u32> nodes) const {
  constexpr std::size_t most_shown = 8;
  std::string text;
  for (const u32& node : nodes.first(std::min(nodes.size(), most_shown)))
    text += (&node == nodes.data() ? "" : ",") + name_of(node);
  return nodes.size() > most_shown ? fmt::format("{} and {} more", text, nodes.size() - most_shown) : text;
}

std::vector<u32> GraphInput::nodes_in(std::string_view option) {
  std::vector<u32> all;
  std::set<u32> seen;
  for (const std::string& list : options_.all(option)) {
    std::ranges::copy_if(find_nodes(file_, list, on_missing("node")), std::back_inserter(all),
                         [&](u32 node) { return seen.insert(node).second; });
  }
  return all;
}

std::vector<std::vector<u32>> GraphInput::queries_in(const std::string& path) {
  return read_queries(path, file_, on_missing("node"));
}

Traversal GraphInput::traversal() const {
  return {options_.has(backward_option.name) ? Direction::Backward : Direction::Forward, within_};
}

// One pass never repays the transfer to a GPU, so `auto` is told of no work.
Graph GraphInput::place() const {
  return prepare_on_device(options_, Workload{},
                           [&](const Device& device) { return Graph(device, file_.adjacency); });
}

std::string GraphInput::summary() const {
  const bool is_mixed = file_.adjacency.outgoing().targets.size() > file_.listed_edges;
  std::string line = fmt::format("{} nodes, {} {} edges", file_.nodes.size(), file_.listed_edges,
                                 file_.adjacency.is_undirected() ? "undirected"
                                 : is_mixed                      ? "directed and undirected"
                                                                 : "directed");
  if (!file_.columns) return line;
  const TableColumns& columns = *file_.columns;
  line += fmt::format(", from column {} to {}", column_text(columns.source), column_text(columns.target));
  if (columns.label) line += ", labels in " + column_text(*columns.label);
  if (columns.weight) line += ", weights in " + column_text(*columns.weight);
  if (columns.direction) line += ", directions in " + column_text(*columns.direction);
  return line;
}

void GraphInput::describe(JsonPrinter& json) const {
  json.key("nodes").integer(file_.nodes.size()).key("edges").integer(file_.listed_edges);
  json.key("directed").boolean(!file_.adjacency.is_undirected());
  if (file_.columns) add_columns(json, *file_.columns);
  if (!options_.has("--ignore-missing")) return;
  json.key("missing").open_array();
  for (const std::string& name : missing_) json.text(name);
  json.close();
}

}  // namespace lockstep::cli
