#include "cli/reach_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

std::string label_in_list(const std::string& label) {
  if (label.empty()) return "-";
  return label.find(',') == std::string::npos ? printable(label) : '"' + printable(label) + '"';
}

}  // namespace

ReachReport::ReachReport(const Options& options, const GraphInput& input, const Question& question)
    : input_(input), question_(question) {
  if (const auto& labels = question.search.within.labels)
    allowed_labels_.insert(labels->begin(), labels->end());
  if (options.json()) {
    input.describe(json_.emplace());
    json_->key("queries").open_array();
  } else if (options.has("--dot")) {
    print_notice(input.summary() + '\n');
    dot_.emplace(!input.file().adjacency.is_undirected());
  } else {
    print_line(input.summary());
  }
}

void ReachReport::add(std::span<const u32> seeds, const Answer& answer) {
  if (json_) return add_json(answer);
  if (!dot_) return add_text(seeds, answer);
  for (const std::vector<u32>& path : answer.paths) draw(path);
}

void ReachReport::finish(std::string_view device, double load, double prepare, double search) {
  if (dot_ && drawn_nodes_.empty()) print_notice("there is no path to draw\n");
  if (dot_) DotPrinter::finish();
  if (!json_) return;
  json_->close().key("device");
  device.empty() ? json_->null() : json_->text(device);
  json_->key("seconds").open_object().key("load").real(load).key("prepare").real(prepare);
  json_->key("search").real(search).finish();
}

// Of several edges between two nodes, a path takes the first, or by weight the first of the cheapest.
ReachReport::Steps ReachReport::steps_of(std::span<const u32> path) const {
  const GraphFile& file = input_.file();
  const bool is_forward = question_.search.direction == Direction::Forward;
  const Csr& along = is_forward ? file.adjacency.outgoing() : file.adjacency.incoming();
  const Csr& against = is_forward ? file.adjacency.incoming() : file.adjacency.outgoing();
  Steps steps;
  for (std::size_t hop = 1; hop < path.size(); ++hop) {
    // Many paths may pass one hub, so the shorter of the two rows is read.
    const auto degree = [](const Csr& rows, u32 node) { return rows.offsets[node + 1] - rows.offsets[node]; };
    const bool reads_along = degree(along, path[hop - 1]) <= degree(against, path[hop]);
    const Csr& rows = reads_along ? along : against;
    const u32 node = path[reads_along ? hop - 1 : hop];
    std::optional<u32> taken;
    for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1]; ++edge) {
      if (rows.targets[edge] != path[reads_along ? hop : hop - 1]) continue;
      if (question_.search.within.labels && !allowed_labels_.contains(rows.labels[edge])) continue;
      if (!taken || (question_.is_weighted && rows.weights[edge] < rows.weights[*taken])) taken = edge;
    }
    // The two directions of a saved graph are checked only one by one.
    if (!taken) throw InternalError("a path has an edge that the graph has only one way round");
    if (!rows.labels.empty()) steps.labels.push_back(file.labels[rows.labels[*taken]]);
    if (question_.is_weighted) steps.weights.push_back(rows.weights[*taken]);
    steps.cost += question_.is_weighted ? steps.weights.back() : 1;
  }
  return steps;
}

void ReachReport::add_text(std::span<const u32> seeds, const Answer& answer) const {
  const ReachSummary& summary = answer.summary;
  print_line(fmt::format("from {}: {} reached within {} hop{}{}",
                         seeds.empty() ? "no node" : input_.names_of(seeds), summary.reached, summary.hops,
                         summary.hops == 1 ? "" : "s", summary.converged ? "" : " (stopped by --max-hops)"));
  const bool is_forward = question_.search.direction == Direction::Forward;
  std::vector<u32> unreached_targets;
  for (std::size_t i = 0; i < answer.paths.size(); ++i) {
    const std::vector<u32>& path = answer.paths[i];
    if (path.empty()) {
      unreached_targets.push_back((*question_.targets)[i]);
      continue;
    }
    const Steps steps = steps_of(path);
    std::string line = "path: " + input_.name_of(path.front());
    for (const u32 node : std::span(path).subspan(1))
      (line += is_forward ? " -> " : " <- ") += input_.name_of(node);
    print_line(line);
    if (std::ranges::any_of(steps.labels, [](const std::string& label) { return !label.empty(); })) {
      line = "  labels:";
      for (const std::string& label : steps.labels)
        line += fmt::format("{} {}", &label == steps.labels.data() ? "" : ",", label_in_list(label));
      print_line(line);
    }
    if (question_.is_weighted) print_line(fmt::format("  cost: {}", steps.cost));
  }
  if (!unreached_targets.empty()) print_line("no path to " + input_.names_of(unreached_targets));
  if (question_.targets && question_.targets->empty()) print_line("no path, since there is no target");
  for (const auto& [distance, node] : answer.listed)
    print_line(fmt::format("{}\t{}", input_.name_of(node), distance));
}

void ReachReport::add_json_path(std::span<const u32> path) {
  JsonPrinter& json = json_->key("path");
  if (path.empty()) {
    json.null();
    return;
  }
  json.open_array();
  for (const u32 node : path) json.text(input_.file().nodes[node]);
  json.close();
}

void ReachReport::add_json(const Answer& answer) {
  JsonPrinter& json = *json_;
  const Names& nodes = input_.file().nodes;
  json.open_object().key("reached").integer(answer.summary.reached).key("hops").integer(answer.summary.hops);
  json.key("changed").boolean(answer.summary.changed).key("converged").boolean(answer.summary.converged);
  if (question_.targets) {
    std::span<const u32> nearest;
    f64 least_cost = 0;
    json.key("paths").open_array();
    for (std::size_t i = 0; i < answer.paths.size(); ++i) {
      const std::vector<u32>& path = answer.paths[i];
      const Steps steps = steps_of(path);
      json.open_object().key("to").text(nodes[(*question_.targets)[i]]);
      add_json_path(path);
      if (!path.empty() && input_.file().labels.size() != 0) {
        json.key("labels").open_array();
        for (const std::string& label : steps.labels) json.text(label);
        json.close();
      }
      if (!path.empty() && question_.is_weighted) json.key("cost").real(steps.cost);
      json.close();
      if (!path.empty() && (nearest.empty() || steps.cost < least_cost)) {
        nearest = path;
        least_cost = steps.cost;
      }
    }
    json.close();
    add_json_path(nearest);
  }
  if (question_.lists_nodes) {
    json.key("distances").open_object();
    for (const auto& [distance, node] : answer.listed) {
      json.key(nodes[node]);
      question_.is_weighted ? json.real(distance) : json.integer(static_cast<u64>(distance));
    }
    json.close();
  }
  json.close();
}

// The edges point as they do in the graph, also where the search went backward.
void ReachReport::draw(std::span<const u32> path) {
  const Names& nodes = input_.file().nodes;
  const Steps steps = steps_of(path);
  for (std::size_t hop = 0; hop < path.size(); ++hop) {
    const bool is_end = hop == 0 || hop + 1 == path.size();
    if (drawn_nodes_.insert(path[hop]).second || hop + 1 == path.size())
      DotPrinter::node(nodes[path[hop]], {}, is_end);
    if (hop == 0 || !drawn_edges_.emplace(path[hop - 1], path[hop]).second) continue;
    std::string label = steps.labels.empty() ? "" : steps.labels[hop - 1];
    if (question_.is_weighted)
      label += fmt::format("{}{}", label.empty() ? "" : ": ", steps.weights[hop - 1]);
    const bool is_forward = question_.search.direction == Direction::Forward;
    dot_->edge(nodes[path[is_forward ? hop - 1 : hop]], nodes[path[is_forward ? hop : hop - 1]], label);
  }
}

}  // namespace lockstep::cli
