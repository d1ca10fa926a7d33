// Proofs of least height. The positive rules are evaluated again on shadows of their relations, all strata
// together, while negations and aggregates read the finished relations. A tuple's height is then the round in
// which its shadow appears. From the goal backward, each tuple takes the first rule, and of that rule the
// least match, whose premises are all lower.
#pragma once

#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

/// The relation and all that it needs must be complete. Gives no steps for a tuple that it does not have.
std::vector<ProofStep> prove(Database& database, RelationId relation, const std::vector<u64>& tuple);

}  // namespace lockstep::datalog
