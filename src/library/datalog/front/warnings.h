// What is allowed in a program, but is more often a slip than meant.
#pragma once

#include "library/datalog/core.h"
#include "library/datalog/front/syntax.h"

namespace lockstep::datalog {

/// A warning for each variable that its rule has only once, unless its name starts with `_`.
std::vector<std::string> find_lone_variables(const Sources& sources, const Block& program);

/// A warning for each relation that a rule reads, and that has no facts, rules or `.input`. It is for callers
/// that give no facts of their own.
std::vector<std::string> find_empty_relations(const Core& core);

}  // namespace lockstep::datalog
