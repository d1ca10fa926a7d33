// What `scan` searches for: patterns or rules, and how its output names them.
#pragma once

#include <lockstep/rules.h>

#include "cli/command.h"

namespace lockstep::cli {

struct ScanSubjects {
  /// Reads and compiles those that the options give.
  explicit ScanSubjects(const Options& options);

  u32 size() const;
  /// A rule's name, or a pattern's text unless that is redacted.
  std::string label(u32 number) const;
  std::string description(u32 number) const;

  bool redacts;
  std::optional<match::PatternSet> patterns;  ///< It has either these or rules.
  std::optional<match::RuleSet> rules;
};

}  // namespace lockstep::cli
