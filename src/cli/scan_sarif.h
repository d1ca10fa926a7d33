// The results of `scan` in SARIF 2.1.0, the format that code hosts and editors take from analysers.
#pragma once

#include <set>

#include "cli/json.h"
#include "cli/scan_subjects.h"

namespace lockstep::cli {

/// Results are written as they come, so the list of rules follows them.
class SarifPrinter {
 public:
  explicit SarifPrinter(const ScanSubjects& subjects);

  void add(const std::string& path, const match::Excerpt& found);
  void flush() { json_.flush(); }
  void finish(std::span<const std::string> failures, std::span<const std::string> warnings);

 private:
  std::string id_of(u32 number) const;
  void add_region(const match::Excerpt& found);
  void add_rule(u32 number);
  void add_notification(std::string_view level, std::string_view message);

  const ScanSubjects& subjects_;
  JsonPrinter json_;
  std::set<u32> listed_;
};

}  // namespace lockstep::cli
