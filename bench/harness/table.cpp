#include "harness/table.h"

#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

constexpr const char* line_format = "{:<34} {:<9} {:>9} {:>15}  {:<16} {:>9} {:>7}  {:<10} {}\n";

std::string quantity(double value, Unit unit) {
  if (unit == Unit::None) return "";
  if (unit == Unit::Bytes) return fmt::format("{:.0f} MB", value / 1e6);
  if (value < 1e-4) return fmt::format("{:.2f} us", value * 1e6);
  return value < 1 ? fmt::format("{:.3g} ms", value * 1e3) : fmt::format("{:.2f} s", value);
}

std::optional<bool> meets_target(const Row& row) {
  if (row.limit > 0) return row.ours <= row.limit;
  if (row.least_ratio > 0 && row.theirs) return *row.ratio() >= row.least_ratio;
  return std::nullopt;
}

void print(const std::string& device, const Row& row) {
  std::string theirs = row.peer.empty() ? "" : "missing";
  if (row.theirs) theirs = quantity(*row.theirs, row.unit);
  std::string target;
  if (row.least_ratio > 0) target = fmt::format(">= {:.2f}x", row.least_ratio);
  if (row.limit > 0) target = "<= " + quantity(row.limit, row.unit);
  const std::optional<bool> met = meets_target(row);
  fmt::print(line_format, row.workload, device, quantity(row.ours, row.unit), row.note, row.peer, theirs,
             row.theirs ? fmt::format("{:.2f}x", *row.ratio()) : "", target,
             met ? (*met ? "met" : "MISSED") : "");
}

template <class T>
nlohmann::json or_null(const std::optional<T>& value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

}  // namespace

std::string rate(double count, double seconds, std::string_view unit) {
  const double per_second = count / seconds;
  const bool giga = per_second >= 1e9;
  return fmt::format("{:.1f} {}{}/s", per_second / (giga ? 1e9 : 1e6), giga ? "G" : "M", unit);
}

void Table::add(const std::string& device, const Row& row) {
  rows_.emplace_back(device, row);
  if (json_) return;
  if (rows_.size() == 1) {
    fmt::print(line_format, "workload", "device", "ours", "", "peer", "theirs", "ratio", "target", "");
  }
  print(device, row);
  std::fflush(stdout);
}

void Table::add_failure(const std::string& workload, const std::string& device, const std::string& message) {
  failures_.push_back({workload, device, message});
  fmt::print(stderr, "{} on {} FAILED: {}\n", workload, device, message);
}

void Table::add_missing_device(const std::string& device, const std::string& reason) {
  missing_.push_back({"", device, reason});
}

const Row* Table::find(const std::string& device, const std::string& workload) const {
  for (const auto& [its_device, row] : rows_) {
    if (its_device == device && row.workload == workload) return &row;
  }
  return nullptr;
}

bool Table::finish() const {
  if (!json_) {
    for (const Problem& missing : missing_)
      fmt::print("{} is missing: {}\n", missing.device, missing.message);
    return failures_.empty();
  }
  const auto none = nlohmann::json::array();
  nlohmann::json report = {{"version", 1}, {"rows", none}, {"failures", none}, {"missing_devices", none}};
  for (const auto& [device, row] : rows_) {
    report["rows"].push_back(
        {{"workload", row.workload},
         {"device", device},
         {"unit", std::array{"seconds", "bytes", ""}[static_cast<std::size_t>(row.unit)]},
         {"ours", row.ours},
         {"note", row.note},
         {"peer", row.peer},
         {"theirs", or_null(row.theirs)},
         {"ratio", or_null(row.ratio())},
         {"least_ratio", row.least_ratio},
         {"limit", row.limit},
         {"met", or_null(meets_target(row))}});
  }
  for (const auto& [workload, device, message] : failures_) {
    report["failures"].push_back({{"workload", workload}, {"device", device}, {"message", message}});
  }
  for (const Problem& missing : missing_) {
    report["missing_devices"].push_back({{"device", missing.device}, {"reason", missing.message}});
  }
  fmt::print("{}\n", report.dump(2));
  return failures_.empty();
}

}  // namespace bench
