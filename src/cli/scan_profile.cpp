#include "cli/scan_profile.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using match::PatternCost;

constexpr std::size_t most_rows = 10;
constexpr std::size_t longest_label = 80;

struct Row {
  u32 number;
  PatternCost cost;
  double share;
};

std::vector<Row> costliest(std::span<const PatternCost> costs) {
  double total = 0;
  for (const PatternCost& cost : costs) total += cost.seconds;
  std::vector<Row> rows;
  for (u32 number = 0; number < costs.size(); ++number) {
    if (costs[number].seconds > 0) rows.push_back({number, costs[number], costs[number].seconds / total});
  }
  std::ranges::stable_sort(rows, std::greater<>(), &Row::share);
  rows.resize(std::min(rows.size(), most_rows));
  return rows;
}

}  // namespace

void print_profile(const ScanSubjects& subjects, std::span<const PatternCost> costs) {
  flush_output();
  print_notice(fmt::format("{:>6} {:>9} {:>12} {:>14}  {}\n", "share", "ms", "places", "bytes",
                           subjects.rules ? "rule" : "pattern"));
  for (const auto& [number, cost, share] : costliest(costs)) {
    const std::string label = subjects.label(number);
    print_notice(fmt::format("{:>5.1f}% {:>9.2f} {:>12} {:>14}  {}{}\n", 100 * share, 1e3 * cost.seconds,
                             cost.places, cost.bytes, printable(label.substr(0, longest_label)),
                             label.size() > longest_label ? "..." : ""));
  }
}

void add_profile(JsonPrinter& json, const ScanSubjects& subjects, std::span<const PatternCost> costs) {
  json.open_array();
  for (const auto& [number, cost, share] : costliest(costs)) {
    json.open_object();
    subjects.rules ? json.key("rule").text(subjects.label(number)) : json.key("pattern").integer(number);
    json.key("share").real(share).key("seconds").real(cost.seconds);
    json.key("places").integer(cost.places).key("bytes").integer(cost.bytes).close();
  }
  json.close();
}

}  // namespace lockstep::cli
