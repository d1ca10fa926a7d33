// Rules as a scan uses them. The device finds where a rule may match, and the host settles the rest.
#pragma once

#include <lockstep/rules.h>

#include "library/match/backtracking.h"

namespace lockstep::match {

struct CompiledAllowlist {
  std::vector<BacktrackingProgram> regexes;
  Allowlist::Target target;
  std::vector<BacktrackingProgram> paths;
  std::vector<std::string> stop_words;  ///< Folded.
  bool needs_all;
};

struct CompiledRule {
  std::optional<BacktrackingProgram> pattern;
  std::optional<BacktrackingProgram> path;
  std::vector<std::string> keywords;  ///< Folded.
  std::vector<CompiledAllowlist> allowlists;
};

struct CompiledRules {
  Rules given;
  std::vector<CompiledRule> rules;
  std::vector<CompiledAllowlist> allowlists;
  /// For narrowed text. Each match of a rule starts within a span of its pattern here.
  std::optional<PatternSet> candidates;
  std::vector<u32> rule_of_pattern;
  std::vector<u32> path_rules;  ///< Those without a pattern.
};

/// UTF-8 in which all cases of a letter have become one.
std::string folded(std::string_view text);

/// The path that expressions see: `./a` is `a`.
std::string_view tested_path(std::string_view path);

bool any_occurs(Backtracker& search, std::span<const BacktrackingProgram> programs, std::string_view text);

}  // namespace lockstep::match
