// Which variables of a rule get values, and the passes that tidy a rule once its constants are known.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// With `trusts_aggregates`, an aggregate counts as having a result even if its keys have no values.
std::vector<bool> bound_variables(const Rule& rule, bool trusts_aggregates);

/// The variables of the rule and of its aggregates that get no value.
std::vector<Variable> unbound_variables(const Rule& rule);

/// Replaces the variables that have constants, among them the records of constants, which it numbers.
void substitute_constants(Rule& rule, std::vector<std::optional<u64>>& constants, Values& values);

}  // namespace lockstep::datalog
