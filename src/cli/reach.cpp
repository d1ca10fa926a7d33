#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/output.h"
#include "cli/reach_report.h"
#include "formats/graph/saved_graph.h"
#include "support/new_file.h"
#include "support/stopwatch.h"

namespace lockstep::cli {
namespace {

bool is_weighted(const Options& options) { return options.has("--weighted") || options.has("--weight-from"); }

void check_usage(const Options& options) {
  refuse_both(options, "--from", "--queries");
  refuse_both(options, "--weighted", "--max-hops");
  refuse_both(options, "--weight-from", "--max-hops");
  refuse_both(options, "--dot", "--json");
  refuse_both(options, "--dot", "--list");
  if (!options.has("--from") && !options.has("--queries") &&
      (!options.has("--save") || options.has("--to"))) {
    throw Error(codes::bad_usage, "there is nowhere to start from",
                "give `--from NODE` or `--queries FILE`.");
  }
  for (const std::string_view option : {"--dot", "--fail-on-path"}) {
    if (options.has(option) && !options.has("--to"))
      throw Error(codes::bad_usage, fmt::format("`{}` is about a path, and none is asked for", option),
                  "give `--to NODE`.");
  }
  if (options.has("--save")) {
    require_distinct(options.text("--save"), options.text("GRAPH"));
    require_replaceable(options.text("--save"), formats::saved_graph_signature, "saved graph");
    require_writable(options.text("--save"));
  }
}

Question read_question(const Options& options, GraphInput& input, u32 max_hops) {
  Question question{.search = {input.traversal().direction, max_hops, input.subgraph()},
                    .is_weighted = is_weighted(options),
                    .lists_nodes = options.has("--list")};
  if (options.has("--from")) question.queries = {input.nodes_in("--from")};
  if (options.has("--queries")) question.queries = input.queries_in(options.text("--queries"));
  if (options.has("--to")) question.targets = input.nodes_in("--to");
  // With `--ignore-missing`, a misspelt name could leave a check that never fails.
  const bool has_seeds =
      std::ranges::any_of(question.queries, [](const auto& seeds) { return !seeds.empty(); });
  const bool has_edges = !input.subgraph().labels || !input.subgraph().labels->empty();
  if (options.has("--fail-on-path") && !(has_seeds && has_edges)) {
    throw Error(codes::bad_option_value,
                fmt::format("the graph has none of the {}, so `--fail-on-path` would check nothing",
                            has_seeds ? "labels to follow" : "nodes to start from"),
                "correct them. Without `--ignore-missing`, the error says what the graph has.");
  }
  return question;
}

// A search reads a part of the edges, and the queries of a batch share most of their reads.
Workload workload_of(const GraphFile& file, const Question& question) {
  const Adjacency& adjacency = file.adjacency;
  const double size =
      static_cast<double>(adjacency.node_count()) + static_cast<double>(adjacency.outgoing().targets.size());
  const auto queries = static_cast<double>(question.queries.size());
  const double searches =
      question.targets || question.lists_nodes ? queries : std::min(queries, 12 + queries / 10);
  return {.operations = 10 * size * searches,
          .memory_bytes = 4 * size * searches,
          .transfer_bytes = (question.is_weighted ? 12 : 4) * size * (adjacency.is_undirected() ? 1 : 2)};
}

void add_details(const Graph& graph, const Question& question, std::span<const u32> seeds, Answer& answer) {
  const Traversal traversal{question.search.direction, question.search.within};
  if (question.targets) {
    answer.paths = question.is_weighted ? graph.cheapest_paths(seeds, *question.targets, traversal)
                                        : graph.shortest_paths(seeds, *question.targets, question.search);
  }
  if (!question.lists_nodes) return;
  const auto list = [&](const auto& distances, auto none) {
    for (u32 node = 0; node < distances.size(); ++node) {
      if (distances[node] != none) answer.listed.emplace_back(distances[node], node);
    }
  };
  question.is_weighted ? list(graph.weighted_distances(seeds, traversal), HUGE_VAL)
                       : list(graph.distances(seeds, question.search), unreached);
}

struct Outcome {
  double seconds = 0;  ///< Spent searching.
  bool has_path = false;
};

// The exit status of `--fail-on-path` must not depend on whether anyone still reads the output.
Outcome answer_all(const Graph& graph, const Question& question, bool looks_for_path, ReachReport& report) {
  const Stopwatch counting;
  const std::vector<ReachSummary> summaries = graph.count_batch(question.queries, question.search);
  Outcome outcome{counting.seconds()};
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    if (!output_has_reader() && (!looks_for_path || outcome.has_path)) break;
    const Stopwatch detailing;
    Answer answer{summaries[i]};
    add_details(graph, question, question.queries[i], answer);
    outcome.seconds += detailing.seconds();
    outcome.has_path |= std::ranges::any_of(answer.paths, [](const auto& path) { return !path.empty(); });
    std::ranges::sort(answer.listed);
    report.add(question.queries[i], answer);
  }
  return outcome;
}

// Searches that go nowhere compile the same kernels and claim the same memory, at little cost.
void warm_up(const Graph& graph, const Question& question) {
  const std::size_t enough = graph.device().traits().kind == DeviceKind::Gpu ? 1024 : 256;  // One slice.
  graph.count_batch(std::vector<std::vector<u32>>(std::min(question.queries.size(), enough)),
                    question.search);
  if (question.is_weighted && (question.targets || question.lists_nodes)) {
    graph.weighted_distances({}, {question.search.direction, question.search.within});
  } else if (question.targets && !question.targets->empty()) {
    SearchOptions nowhere = question.search;
    nowhere.max_hops = 0;
    graph.shortest_path(std::span(*question.targets).first(1), question.targets->front(), nowhere);
  }
}

int reach(const Options& options) {
  check_usage(options);
  const auto max_hops =
      static_cast<u32>(std::min<u64>(options.number("--max-hops", no_hop_limit, 0, ~u64{0}), no_hop_limit));

  const Stopwatch loading;
  GraphInput input(options, {.labels = options.has("--keep-labels"),
                             .weights = is_weighted(options),
                             .evident_labels = options.has("--to") && !options.has("--save"),
                             .weight_from = options.text("--weight-from")});
  const double load_seconds = loading.seconds();
  const Question question = read_question(options, input, max_hops);
  if (options.has("--save")) save_graph(options.text("--save"), input.file());
  if (question.queries.empty()) {
    ReachReport(options, input, question).finish("", load_seconds, 0, 0);
    return status::success;
  }

  const Stopwatch preparing;
  const Graph graph =
      prepare_on_device(options, workload_of(input.file(), question), [&](const Device& device) {
        Graph placed(device, input.file().adjacency);
        warm_up(placed, question);
        return placed;
      });
  const double prepare_seconds = preparing.seconds();
  ReachReport report(options, input, question);
  const bool fails_on_path = options.has("--fail-on-path");
  const Outcome outcome = answer_all(graph, question, fails_on_path, report);
  report.finish(graph.device().name(), load_seconds, prepare_seconds, outcome.seconds);
  return fails_on_path && outcome.has_path ? status::finding : status::success;
}

}  // namespace

Command reach_command() {
  return {"reach", "Find what some nodes of a graph file can reach",
          graph_options({
              {"--from", "A[,B]...", "The nodes to start from; `*` matches any text", Count::Any},
              {"--queries", "FILE", "Many searches: one set of nodes to start from a line"},
              {"--to", "X[,Y]...", "Print a shortest path to each of these nodes; `*` matches any text",
               Count::Any},
              {"--fail-on-path", "", "Exit with status 1 if there is such a path"},
              {"--dot", "", "Print the paths as a drawing for Graphviz"},
              {"--list", "", "Print the nodes reached, with their distances"},
              {"--weighted", "", "Paths and distances go by the sum of the edges' weights"},
              {"--weight-from", "FIELD", "The same, with the weights in this column or attribute"},
              {"--max-hops", "N", "Take at most N steps"},
              backward_option,
              {"--save", "FILE", "Save the graph in a binary form that opens at once"},
              {"--keep-labels", "", "Save the labels too, for later use of --labels"},
          }),
          reach};
}

}  // namespace lockstep::cli
