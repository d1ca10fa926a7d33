// The benchmark's one table, as text or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bench {

enum class Unit { Seconds, Bytes, None };

/// One comparison. Less is better on both sides, so a ratio above 1 is in Lockstep's favour.
struct Row {
  std::string workload;
  double ours = 0;
  std::string note;  ///< Usually a rate.
  std::string peer;
  std::optional<double> theirs;  ///< Empty if the peer is missing.
  double least_ratio = 0;        ///< The target, if it is relative to the peer.
  double limit = 0;              ///< The target, if it is a bound on `ours`.
  Unit unit = Unit::Seconds;     ///< With `None`, only the ratio means anything.

  std::optional<double> ratio() const { return theirs ? std::optional(*theirs / ours) : std::nullopt; }
};

/// `count` a second, as in "12.5 GB/s" for the unit "B".
std::string rate(double count, double seconds, std::string_view unit);

class Table {
 public:
  explicit Table(bool json) : json_(json) {}

  /// Text is printed at once, so that a long run shows its progress.
  void add(const std::string& device, const Row& row);
  void add_failure(const std::string& workload, const std::string& device, const std::string& message);
  void add_missing_device(const std::string& device, const std::string& reason);

  /// The row that was added under this name, or null.
  const Row* find(const std::string& device, const std::string& workload) const;

  /// Prints the JSON. Returns whether every workload ran and gave the right result.
  bool finish() const;

 private:
  struct Problem {
    std::string workload;
    std::string device;
    std::string message;
  };

  bool json_;
  std::vector<std::pair<std::string, Row>> rows_;
  std::vector<Problem> failures_;
  std::vector<Problem> missing_;
};

}  // namespace bench
