// What `scan --profile` prints: the rules or patterns that cost the most.
#pragma once

#include "cli/json.h"
#include "cli/scan_subjects.h"

namespace lockstep::cli {

/// As a table on standard error.
void print_profile(const ScanSubjects& subjects, std::span<const match::PatternCost> costs);
/// As the value of a key.
void add_profile(JsonPrinter& json, const ScanSubjects& subjects, std::span<const match::PatternCost> costs);

}  // namespace lockstep::cli
