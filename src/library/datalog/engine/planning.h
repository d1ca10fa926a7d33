// Plans a rule by the sizes and forms that its relations have now.
#pragma once

#include "library/datalog/engine/database.h"
#include "library/datalog/engine/supervisor.h"

namespace lockstep::datalog {

/// With a `delta_atom`, the first stage scans that.
std::vector<Stage> plan_rule(Database& database, Supervisor& supervisor, const Rule& rule, u32 delta_atom);

}  // namespace lockstep::datalog
