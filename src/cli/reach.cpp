#include <fmt/core.h>
#include <lockstep/graph.h>
#include <lockstep/graph_file.h>
#include <unistd.h>

#include <algorithm>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "formats/graph/saved_graph.h"
#include "support/new_file.h"
#include "support/stopwatch.h"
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
  static constexpr std::array<std::string_view, 7> names = {"auto", "edges",  "csv",  "tsv",
                                                            "mtx",  "dimacs", "metis"};
  const std::string given = options.text("--format", names.front());
  if (given == "snap" || given == "konect") return GraphFormat::Edges;
  const auto* const found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<GraphFormat>(found - names.begin());
  throw Error(codes::bad_option_value, fmt::format("`--format` cannot take {}", in_quotes(given)),
              "give edges (or snap, or konect), csv, tsv, mtx, dimacs or metis.");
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

GraphFile load_graph(const Options& options) {
  ProgressLine line;
  GraphFileOptions how{.format = format_option(options),
                       .header = switch_option(options, "header"),
                       .names = options.has("--names"),
                       .labels = options.has("--labels") || options.has("--keep-labels"),
                       .undirected = options.has("--undirected"),
                       .threads = options.threads(),
                       .progress = [&](const ReadProgress& progress) { line.show(progress); },
                       .separator = separator_option(options),
                       .comments = switch_option(options, "comments"),
                       .quotes = switch_option(options, "quotes"),
                       .ignore_counts = options.has("--ignore-counts")};
  if (options.has("--columns")) {
    const std::string columns = options.text("--columns") + ',';
    for (std::size_t start = 0; start < columns.size(); start += how.columns.back().size() + 1)
      how.columns.push_back(columns.substr(start, columns.find(',', start) - start));
  }
  return read_graph(options.text("GRAPH"), how);
}

template <class Find>
std::vector<u32> list_option(const Options& options, std::string_view name, const GraphFile& file,
                             const Find& find) {
  std::vector<u32> all;
  for (const std::string& list : options.all(name))
    std::ranges::copy(find(file, list), std::back_inserter(all));
  return all;
}

struct Question {
  std::vector<std::vector<u32>> queries;
  SearchOptions search;
  std::optional<u32> target;
  bool lists_nodes = false;
};

Question read_question(const Options& options, const GraphFile& file, u32 max_hops) {
  Question question{
      .search = {options.has("--backward") ? Direction::Backward : Direction::Forward, max_hops},
      .lists_nodes = options.has("--list")};
  if (options.has("--from")) question.queries = {list_option(options, "--from", file, find_nodes)};
  if (options.has("--queries")) question.queries = read_queries(options.text("--queries"), file);
  if (options.has("--labels"))
    question.search.within.labels = list_option(options, "--labels", file, find_labels);
  question.search.within.avoid = list_option(options, "--avoid", file, find_nodes);
  const std::vector<u32> targets = list_option(options, "--to", file, find_nodes);
  if (targets.size() > 1) {
    throw Error(codes::bad_option_value, "`--to` names several nodes",
                "give one, or use `--list` for every distance.");
  }
  if (!targets.empty()) question.target = targets.front();
  return question;
}

// A search reads a part of the edges, and the queries of a batch share most of their reads.
Workload workload_of(const GraphFile& file, const Question& question) {
  const Adjacency& adjacency = file.adjacency;
  const double size =
      static_cast<double>(adjacency.node_count()) + static_cast<double>(adjacency.outgoing().targets.size());
  const auto queries = static_cast<double>(question.queries.size());
  const double searches =
      question.target || question.lists_nodes ? queries : std::min(queries, 12 + queries / 10);
  return {.operations = 10 * size * searches,
          .memory_bytes = 4 * size * searches,
          .transfer_bytes = 4 * size * (adjacency.is_undirected() ? 1 : 2)};
}

struct Answer {
  ReachSummary summary;
  std::vector<u32> path;
  std::vector<u64> listed;  ///< Hops in the upper half and the node in the lower, ascending.
};

std::string column_text(const TableColumn& column) {
  return column.name.empty() ? std::to_string(column.number) : printable(in_quotes(column.name));
}

std::string summary_line(const GraphFile& file) {
  const bool is_mixed = file.adjacency.outgoing().targets.size() > file.listed_edges;
  std::string line = fmt::format("{} nodes, {} {} edges", file.nodes.size(), file.listed_edges,
                                 file.adjacency.is_undirected() ? "undirected"
                                 : is_mixed                     ? "directed and undirected"
                                                                : "directed");
  if (!file.columns) return line;
  const TableColumns& columns = *file.columns;
  line += fmt::format(", from column {} to {}", column_text(columns.source), column_text(columns.target));
  if (columns.label) line += ", labels in " + column_text(*columns.label);
  if (columns.direction) line += ", directions in " + column_text(*columns.direction);
  return line;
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
  add("direction", columns.direction);
  json.key("separator").text({&columns.separator, 1}).close();
}

class Report {
 public:
  Report(const Options& options, const GraphFile& file, const Question& question)
      : file_(file), question_(question) {
    if (options.json()) {
      json_.emplace().key("nodes").integer(file.nodes.size()).key("edges").integer(file.listed_edges);
      json_->key("directed").boolean(!file.adjacency.is_undirected());
      if (file.columns) add_columns(*json_, *file.columns);
      json_->key("queries").open_array();
    } else {
      print_line(summary_line(file));
    }
  }

  void add(std::span<const u32> seeds, const Answer& answer) {
    json_ ? add_json(answer) : add_text(seeds, answer);
  }

  void finish(std::string_view device, double load, double prepare, double search) {
    if (!json_) return;
    json_->close().key("device");
    device.empty() ? json_->null() : json_->text(device);
    json_->key("seconds")
        .open_object()
        .key("load")
        .real(load)
        .key("prepare")
        .real(prepare)
        .key("search")
        .real(search);
    json_->finish();
  }

 private:
  std::string joined(std::span<const u32> nodes, std::string_view separator) const {
    std::string text;
    for (const u32& node : nodes)
      text += fmt::format("{}{}", &node == nodes.data() ? "" : separator, printable(file_.nodes[node]));
    return text;
  }

  void add_text(std::span<const u32> seeds, const Answer& answer) const {
    constexpr std::size_t seeds_shown = 8;
    const ReachSummary& summary = answer.summary;
    print_line(fmt::format("from {}{}: {} reached within {} hop{}{}",
                           joined(seeds.first(std::min(seeds.size(), seeds_shown)), ","),
                           seeds.size() > seeds_shown ? ",..." : "", summary.reached, summary.hops,
                           summary.hops == 1 ? "" : "s",
                           summary.converged ? "" : " (stopped by --max-hops)"));
    if (question_.target && answer.path.empty())
      print_line("no path to " + printable(file_.nodes[*question_.target]));
    if (!answer.path.empty()) {
      print_line("path: " +
                 joined(answer.path, question_.search.direction == Direction::Forward ? " -> " : " <- "));
    }
    for (const u64 entry : answer.listed) {
      print_line(fmt::format("{}\t{}", printable(file_.nodes[static_cast<u32>(entry)]), entry >> 32));
    }
  }

  void add_json(const Answer& answer) {
    JsonPrinter& json = *json_;
    json.open_object()
        .key("reached")
        .integer(answer.summary.reached)
        .key("hops")
        .integer(answer.summary.hops);
    json.key("changed").boolean(answer.summary.changed).key("converged").boolean(answer.summary.converged);
    if (question_.target && answer.path.empty()) json.key("path").null();
    if (!answer.path.empty()) {
      json.key("path").open_array();
      for (const u32 node : answer.path) json.text(file_.nodes[node]);
      json.close();
    }
    if (question_.lists_nodes) {
      json.key("distances").open_object();
      for (const u64 entry : answer.listed)
        json.key(file_.nodes[static_cast<u32>(entry)]).integer(entry >> 32);
      json.close();
    }
    json.close();
  }

  const GraphFile& file_;
  const Question& question_;
  std::optional<JsonPrinter> json_;
};

// Gives the seconds spent searching.
double answer_all(const Graph& graph, const Question& question, Report& report) {
  const Stopwatch counting;
  const std::vector<ReachSummary> summaries = graph.count_batch(question.queries, question.search);
  double seconds = counting.seconds();
  for (std::size_t i = 0; i < summaries.size() && output_has_reader(); ++i) {
    const std::vector<u32>& seeds = question.queries[i];
    const Stopwatch detailing;
    Answer answer{summaries[i]};
    if (question.target) answer.path = graph.shortest_path(seeds, *question.target, question.search);
    const std::vector<u32> distances =
        question.lists_nodes ? graph.distances(seeds, question.search) : std::vector<u32>();
    seconds += detailing.seconds();
    for (u32 node = 0; node < distances.size(); ++node) {
      if (distances[node] != unreached) answer.listed.push_back(u64{distances[node]} << 32 | node);
    }
    std::ranges::sort(answer.listed);
    report.add(seeds, answer);
  }
  return seconds;
}

// Searches that go nowhere compile the same kernels and claim the same memory, at little cost.
void warm_up(const Graph& graph, const Question& question) {
  const std::size_t enough = graph.device().traits().kind == DeviceKind::Gpu ? 1024 : 256;  // One slice.
  graph.count_batch(std::vector<std::vector<u32>>(std::min(question.queries.size(), enough)),
                    question.search);
  if (!question.target) return;
  SearchOptions nowhere = question.search;
  nowhere.max_hops = 0;
  graph.shortest_path({&*question.target, 1}, *question.target, nowhere);
}

int reach(const Options& options) {
  refuse_both(options, "--from", "--queries");
  if (!options.has("--from") && !options.has("--queries") && !options.has("--save")) {
    throw Error(codes::bad_usage, "there is nowhere to start from",
                "give `--from NODE` or `--queries FILE`.");
  }
  if (options.has("--save")) {
    require_distinct(options.text("--save"), options.text("GRAPH"));
    require_replaceable(options.text("--save"), formats::saved_graph_signature, "saved graph");
    require_writable(options.text("--save"));
  }
  const auto max_hops =
      static_cast<u32>(std::min<u64>(options.number("--max-hops", no_hop_limit, 0, ~u64{0}), no_hop_limit));

  const Stopwatch loading;
  const GraphFile file = load_graph(options);
  const double load_seconds = loading.seconds();
  const Question question = read_question(options, file, max_hops);
  if (options.has("--save")) save_graph(options.text("--save"), file);
  if (question.queries.empty()) {
    Report(options, file, question).finish("", load_seconds, 0, 0);
    return status::success;
  }

  const Stopwatch preparing;
  const Graph graph = prepare_on_device(options, workload_of(file, question), [&](const Device& device) {
    Graph placed(device, file.adjacency);
    warm_up(placed, question);
    return placed;
  });
  const double prepare_seconds = preparing.seconds();
  Report report(options, file, question);
  const double search_seconds = answer_all(graph, question, report);
  report.finish(graph.device().name(), load_seconds, prepare_seconds, search_seconds);
  return status::success;
}

}  // namespace

Command reach_command() {
  return {"reach",
          "Find what some nodes of a graph file can reach",
          {{"GRAPH", "", "An edge list, CSV, TSV, Matrix Market, DIMACS or METIS file, or a saved graph",
            Count::Required},
           {"--from", "A[,B]...", "The nodes to start from", Count::Any},
           {"--queries", "FILE", "Many searches: one set of nodes to start from a line"},
           {"--to", "X", "Print a shortest path to this node"},
           {"--labels", "L[,M]...", "Follow only edges with one of these labels; `*` matches any text",
            Count::Any},
           {"--avoid", "A[,B]...", "Never enter these nodes", Count::Any},
           {"--max-hops", "N", "Take at most N steps"},
           {"--undirected", "", "Follow edges both ways"},
           {"--backward", "", "Follow edges from target to source"},
           {"--list", "", "Print the nodes reached, with their distances"},
           {"--format", "F", "edges, csv, tsv, mtx, dimacs or metis; by default it is detected"},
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
           {"--save", "FILE", "Save the graph in a binary form that opens at once"},
           {"--keep-labels", "", "Save the labels too, for later use of --labels"},
           device_option},
          reach};
}

}  // namespace lockstep::cli
