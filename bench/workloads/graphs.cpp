// Searches, batches and graph files, against CUDA C++ and the GAP benchmark suite (`--peer
// gap=PATH`, the path of its `bfs`).
#include <fmt/core.h>
#include <lockstep/graph.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "harness/graphs.h"
#include "harness/workload.h"
#include "library/graph/serial.h"
#include "peers/search.h"
#include "support/files.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr std::size_t source_count = 9;
constexpr int runs_per_source = 3;  // After one to warm up.

double seconds_for_one_source(const std::function<void()>& search) {
  search();
  std::vector<double> runs(runs_per_source);
  for (double& run : runs) run = seconds_of(search);
  return median(runs);
}

// The numbers that follow `key` in a program's output.
std::vector<double> figures_after(const std::string& output, std::string_view key) {
  std::vector<double> figures;
  for (std::size_t at = output.find(key); at != std::string::npos; at = output.find(key, at + 1)) {
    figures.push_back(std::strtod(&output[at + key.size()], nullptr));
  }
  require_correct(!figures.empty(), fmt::format("the output, which lacks `{}`,", key));
  return figures;
}

std::string run_gap(const Run& run, const std::string& file, u32 source, int trials) {
  return run_program({run.peer_paths.at("gap"), "-f", file, "-r", std::to_string(source), "-n",
                      std::to_string(trials), "-a"},
                     {fmt::format("OMP_NUM_THREADS={}", run.threads())})
      .output;
}

// One graph with its sources, and the checker's distances from each.
class Searches {
 public:
  Searches(const Run& run, std::string name, const Adjacency& adjacency)
      : run_(run),
        name_(std::move(name)),
        adjacency_(adjacency),
        graph_(run.device, adjacency),
        sources_(random_sources(adjacency, source_count)),
        expected_(source_count) {
    in_parallel(source_count, [&](u64 first, u64 last) {
      for (u64 i = first; i < last; ++i)
        expected_[i] = graph::serial::distances(adjacency_, {&sources_[i], 1});
    });
  }

  /// Both sides write every node's distance or parent.
  double time_searches(const Device& device, const Graph& graph) const {
    const Buffer<u32> distances = device.allocate<u32>(graph.node_count());
    std::vector<double> seconds;
    wait_until_idle();
    for (std::size_t i = 0; i < source_count; ++i) {
      seconds.push_back(seconds_for_one_source([&] { graph.distances(distances, {&sources_[i], 1}); }));
      require_correct(distances.read() == expected_[i], "Lockstep's search");
    }
    wait_until_idle();
    return median(seconds);
  }

  void time_one_against_cuda_back_end() const {
    // Under CUDA the GPU's clock is high from the start. Under Vulkan it takes some load to rise.
    constexpr double seconds_to_raise_the_clock = 1;
    const auto search = [&] { graph_.count({sources_.data(), 1}); };
    run_.add({.workload = "search, " + name_ + ", idle GPU", .ours = time_searches(run_.device, graph_)});
    for (double spent = 0; spent < seconds_to_raise_the_clock;) spent += seconds_of(search);
    Row row{.workload = "search, " + name_,
            .ours = time_searches(run_.device, graph_),
            .peer = "Lockstep on CUDA",
            .least_ratio = 0.5};
    if (const std::optional<Run> cuda = run_.on_cuda())
      row.theirs = time_searches(cuda->device, Graph(cuda->device, adjacency_));
    run_.add(row);
  }

  Row time_one(double limit_on_gpu) const {
    const double seconds = time_searches(run_.device, graph_);
    const Row row{.workload = "search, " + name_,
                  .ours = seconds,
                  .note = rate(static_cast<double>(adjacency_.outgoing().targets.size()), seconds, "edge"),
                  .peer = run_.on_gpu() ? "CUDA push/pull" : "GAP",
                  .theirs = run_.on_gpu() ? time_cuda() : time_gap(),
                  .least_ratio = run_.on_gpu() ? 0.9 : 1.0,
                  .limit = run_.on_gpu() ? limit_on_gpu : 0};
    run_.add(row);
    return row;
  }

  void time_batch(std::size_t count, Row row, std::optional<double> seconds_for_one) const {
    std::vector<std::vector<u32>> queries;
    for (const u32 source : random_sources(adjacency_, count)) queries.push_back({source});
    std::vector<ReachSummary> summaries;
    row.workload = fmt::format("{} queries, {}", count, name_);
    row.ours = median_seconds([&] { summaries = graph_.count_batch(queries); });
    row.note = fmt::format("{:.0f} us a query", row.ours / static_cast<double>(count) * 1e6);
    if (seconds_for_one) row.theirs = *seconds_for_one * static_cast<double>(count);
    // The single search has been held against the checker.
    for (std::size_t i = 0; i < count; i += run_.on_gpu() ? 1 : 7) {
      require_correct(summaries[i] == graph_.count(queries[i]), "Lockstep's batch");
    }
    run_.add(row);
  }

  void time_components() const {
    std::vector<u32> labels;
    const double seconds = median_seconds([&] { labels = graph_.components(); });
    for (u32 node = 0; node < labels.size(); ++node) {
      require_correct((labels[node] == labels[sources_[0]]) == (expected_[0][node] != unreached),
                      "Lockstep's labelling");
    }
    run_.add({.workload = "components, " + name_, .ours = seconds, .note = "with the read"});
  }

 private:
  std::optional<double> time_cuda() const {
    std::vector<double> seconds;
    const Timer timer = [&](const std::function<void()>& search) {
      seconds.push_back(seconds_for_one_source(search));
    };
    const auto check = [&](const std::vector<u32>& distances) {
      require_correct(distances == expected_[seconds.size() - 1], "the CUDA search");
    };
    const Csr& rows = adjacency_.outgoing();
    const SearchCall call{graph_.node_count(), rows.offsets.data(), rows.targets.data(), sources_, check};
    if (!call_peer<SearchPeer>("cuda", "graph_search", call, timer)) return std::nullopt;
    return median(seconds);
  }

  std::optional<double> time_gap() const {
    if (!run_.peer_paths.contains("gap")) return std::nullopt;
    // GAP's serialized form: not directed, the numbers of arcs and nodes, 64-bit offsets, and the targets.
    const Csr& rows = adjacency_.outgoing();
    std::vector<u64> head = {rows.targets.size(), graph_.node_count()};
    head.insert(head.end(), rows.offsets.begin(), rows.offsets.end());
    const ScratchFolder scratch;
    write_file(scratch.path("graph.sg"),
               {bytes_of({"\0", 1}), std::as_bytes(std::span(head)), std::as_bytes(rows.targets)});

    std::vector<double> seconds;
    for (std::size_t i = 0; i < source_count; ++i) {
      const std::string output = run_gap(run_, scratch.path("graph.sg"), sources_[i], 1 + runs_per_source);
      const std::vector<double> trials = figures_after(output, "Trial Time:");
      seconds.push_back(median({trials.begin() + 1, trials.end()}));
      const auto reached = graph_.node_count() - std::ranges::count(expected_[i], unreached);
      require_correct(figures_after(output, "BFS Tree has").front() == static_cast<double>(reached),
                      "GAP's search");
    }
    return median(seconds);
  }

  const Run& run_;
  std::string name_;
  Adjacency adjacency_;
  Graph graph_;
  std::vector<u32> sources_;
  std::vector<std::vector<u32>> expected_;
};

void time_kronecker(const Run& run) {
  const unsigned scale = run.on_gpu() ? 22 : 20;
  const Searches searches(run, fmt::format("Kronecker {}", scale), kronecker_graph(scale));
  if (run.on_vulkan()) return searches.time_one_against_cuda_back_end();
  const Row one = searches.time_one(0.85e-3);
  if (run.on_gpu()) {
    searches.time_batch(1024, {.peer = "one at a time", .least_ratio = 10}, one.ours);
  } else {
    searches.time_batch(256, {.peer = "GAP", .least_ratio = 8}, one.theirs);
  }
  searches.time_components();
}

void time_grid(const Run& run) {
  const Searches searches(run, "grid", grid_graph(1000));
  searches.time_one(7e-3);
  searches.time_components();
}

// The best of several bucket widths, of GAP's `sssp`, which lies beside its `bfs`.
std::optional<double> time_gap_paths(const Run& run, const Adjacency& adjacency, u32 source) {
  if (!run.peer_paths.contains("gap")) return std::nullopt;
  const Csr& rows = adjacency.outgoing();
  std::vector<u64> words = {rows.targets.size(), adjacency.node_count()};
  words.insert(words.end(), rows.offsets.begin(), rows.offsets.end());
  for (std::size_t edge = 0; edge < rows.targets.size(); ++edge)
    words.push_back(rows.targets[edge] | static_cast<u64>(rows.weights[edge]) << 32);
  const ScratchFolder scratch;
  write_file(scratch.path("graph.wsg"), {bytes_of({"\0", 1}), std::as_bytes(std::span(words))});

  const std::string program = std::filesystem::path(run.peer_paths.at("gap")).replace_filename("sssp");
  std::vector<double> seconds;
  for (const char* width : {"2", "16", "128", "1024"}) {
    const Finished finished = run_program(
        {program, "-f", scratch.path("graph.wsg"), "-r", std::to_string(source), "-n", "3", "-d", width},
        {fmt::format("OMP_NUM_THREADS={}", run.threads())});
    seconds.push_back(median(figures_after(finished.output, "Trial Time:")));
  }
  return std::ranges::min(seconds);
}

// On a GPU the target is the time of twenty searches. All results stay on the device.
Row against_searches(const Run& run, const Graph& graph, u32 source, std::string workload, double seconds) {
  const Buffer<u32> hops = run.device.allocate<u32>(graph.node_count());
  const double search = median_seconds([&] { graph.distances(hops, {&source, 1}); });
  return {.workload = std::move(workload),
          .ours = seconds,
          .note = fmt::format("{:.1f} searches", seconds / search),
          .limit = run.on_gpu() ? 20 * search : 0};
}

void time_weighted_paths(const Run& run, const std::string& name, const Adjacency& unweighted) {
  const Adjacency adjacency = with_weights(unweighted);
  const Graph graph(run.device, adjacency);
  const u32 source = random_sources(adjacency, 1).front();
  const Buffer<f64> costs = run.device.allocate<f64>(graph.node_count());
  const double seconds = median_seconds([&] { graph.weighted_distances(costs, {&source, 1}); });
  require_correct(costs.read() == graph::serial::weighted_distances(adjacency, {&source, 1}),
                  "a weighted distance");
  Row row = against_searches(run, graph, source, "weighted paths, " + name, seconds);
  if (!run.on_gpu()) {
    row.peer = "GAP";
    row.theirs = time_gap_paths(run, adjacency, source);
    row.least_ratio = 1;
  }
  run.add(row);
}

void time_weighted(const Run& run) {
  const unsigned scale = run.on_gpu() ? 22 : 20;
  time_weighted_paths(run, fmt::format("Kronecker {}", scale), kronecker_graph(scale));
  time_weighted_paths(run, "grid", grid_graph(1000));
}

// Here the edges keep their directions.
void time_strong_components(const Run& run) {
  const unsigned scale = run.on_gpu() ? 22 : 20;
  const Edges edges = kronecker_edges(scale);
  const Adjacency adjacency =
      Adjacency::from_edges(u64{1} << scale, {edges.sources.span(), edges.targets.span()});
  const Graph graph(run.device, adjacency);
  const Buffer<u32> labels = run.device.allocate<u32>(graph.node_count());
  const double seconds = median_seconds([&] { graph.strong_components(labels); });
  require_correct(labels.read() == graph::serial::strong_components(adjacency), "the labelling");
  run.add(against_searches(run, graph, edges.sources[0],
                           fmt::format("strong components, Kronecker {}", scale), seconds));
}

// Gives the source of the first edge.
u32 write_edge_list(const std::string& path, unsigned scale) {
  const Edges edges = kronecker_edges(scale);
  std::string text;
  std::array<char, 16> digits{};
  for (std::size_t i = 0; i < edges.sources.span().size(); ++i) {
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), edges.sources[i]).ptr)
        .push_back(' ');
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), edges.targets[i]).ptr)
        .push_back('\n');
  }
  write_file(path, {bytes_of(text)});
  return edges.sources[0];
}

// Each side is a process of its own, and reports its own time.
void time_loading(const Run& run) {
  constexpr unsigned scale = 20;
  const ScratchFolder scratch;
  const std::string text = scratch.path("graph.el");
  const std::string saved = scratch.path("graph.saved");
  const u32 source = write_edge_list(text, scale);
  const auto reach = [&](std::vector<std::string> words) {
    words.insert(words.begin(),
                 {beside_program("lockstep"), "reach", "--json", "--device", "cpu", "--threads",
                  std::to_string(run.threads()), "--from", std::to_string(source)});
    return run_program(words);
  };
  const auto load_seconds = [&](const std::string& file) {
    std::vector<double> seconds(3);
    for (double& one : seconds) one = figures_after(reach({file}).output, "\"load\":").front();
    return median(seconds);
  };

  const Finished first = reach({text, "--save", saved});
  const double edges = figures_after(first.output, "\"edges\":").front();
  const double reached = figures_after(first.output, "\"reached\":").front();
  require_correct(edges == 16 << scale, "the number of edges");
  require_correct(figures_after(reach({saved}).output, "\"reached\":").front() == reached,
                  "the saved graph's search");

  Row row{.workload = "loading an edge list",
          .ours = load_seconds(text),
          .peer = "GAP's parsing",
          .least_ratio = 2};
  row.note = rate(edges, row.ours, "edge");
  if (run.peer_paths.contains("gap")) {
    const std::string output = run_gap(run, text, source, 1);
    require_correct(figures_after(output, "BFS Tree has").front() == reached, "Lockstep's or GAP's search");
    // Lockstep's time includes building the rows; GAP's is its parsing alone.
    row.theirs = figures_after(output, "Read Time:").front();
  }
  run.add(row);
  run.add({.workload = "opening a saved graph", .ours = load_seconds(saved)});

  const double row_bytes = 2 * sizeof(u32) * (edges + figures_after(first.output, "\"nodes\":").front());
  run.add({.workload = "peak memory of `reach`",
           .ours = first.peak_bytes,
           .note = fmt::format("{:.1f} x the two-way CSR", first.peak_bytes / row_bytes),
           .limit = 3 * row_bytes + 150e6,
           .unit = Unit::Bytes});
}

const Registration kronecker("graph/kronecker", {"cpu", "cuda", "vulkan"}, time_kronecker);
const Registration grid("graph/grid", {"cpu", "cuda"}, time_grid);
const Registration weighted("graph/weighted", {"cpu", "cuda"}, time_weighted);
const Registration strong("graph/strong", {"cpu", "cuda"}, time_strong_components);
const Registration loading("graph/loading", {"cpu"}, time_loading);

}  // namespace
}  // namespace bench
