// The answers of `lockstep reach`, as text, JSON or DOT.
#pragma once

#include "cli/dot_printer.h"
#include "cli/graph_input.h"

namespace lockstep::cli {

struct Question {
  std::vector<std::vector<u32>> queries;
  SearchOptions search;
  std::optional<std::vector<u32>> targets;
  bool is_weighted = false;
  bool lists_nodes = false;
};

/// That of one query.
struct Answer {
  ReachSummary summary;
  std::vector<std::vector<u32>> paths;      ///< One for each target, which is empty if it is not reached.
  std::vector<std::pair<f64, u32>> listed;  ///< Each node reached after its distance, ascending.
};

class ReachReport {
 public:
  ReachReport(const Options& options, const GraphInput& input, const Question& question);

  void add(std::span<const u32> seeds, const Answer& answer);
  /// The device is empty if there was no query. The others are seconds.
  void finish(std::string_view device, double load, double prepare, double search);

 private:
  /// What the edges of a path say.
  struct Steps {
    std::vector<std::string> labels;  ///< One for each edge, if labels were read.
    std::vector<f64> weights;         ///< Likewise, in a weighted search.
    f64 cost = 0;                     ///< Without weights, the number of edges.
  };

  Steps steps_of(std::span<const u32> path) const;
  void add_text(std::span<const u32> seeds, const Answer& answer) const;
  void add_json(const Answer& answer);
  void add_json_path(std::span<const u32> path);
  void draw(std::span<const u32> path);

  const GraphInput& input_;
  const Question& question_;
  std::set<u32> allowed_labels_;
  std::optional<JsonPrinter> json_;
  std::optional<DotPrinter> dot_;
  std::set<u32> drawn_nodes_;
  std::set<std::pair<u32, u32>> drawn_edges_;
};

}  // namespace lockstep::cli
