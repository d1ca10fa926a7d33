// Finds the columns whose values could be replaced by their ranks without changing what the rules derive.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// A domain is a set of columns between which rules only copy and compare values. For each column of each
/// declared relation, this gives a number that its domain has to itself, or `none` if a rule needs the values
/// themselves.
std::vector<std::vector<u32>> find_domains(const Core& core);

}  // namespace lockstep::datalog
