// Groups the relations into strata, which are the strongly connected components of their dependencies.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// Moves each rule into its head's stratum. Throws for a negation or an aggregate in a cycle.
void stratify(Core& core, std::vector<Rule> rules);

}  // namespace lockstep::datalog
