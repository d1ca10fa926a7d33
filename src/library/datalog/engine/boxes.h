// Bounds on the values that a stratum's relations can ever get, which a bit matrix needs in advance.
#pragma once

#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

/// A rule mostly copies values from its body to its head, so the ranges of the tuples that exist carry over. A
/// column that gets a computed value has no bounds.
std::map<RelationId, Box> boxes_of(Database& database, const Stratum& stratum);

}  // namespace lockstep::datalog
