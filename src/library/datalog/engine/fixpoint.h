// Computes one stratum by semi-naive evaluation: each round joins the last round's new tuples with all
// others.
#pragma once

#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

/// For each clause that has run.
using Profile = std::map<u32, RuleProfile>;

/// The strata that it needs must be complete. If it throws, the stratum's relations are empty again.
void compute_stratum(Database& database, u32 stratum, const RunOptions& options, Profile& profile);

/// Frees a stratum's relations and their helpers.
void clear_stratum(Database& database, u32 stratum);

std::vector<Kind> kinds_of(const Core& core, RelationId relation);

/// To be called in a handler. Throws again, but for a lack of memory with the relation's name and size.
[[noreturn]] void rethrow_naming(const Database& database, RelationId relation,
                                 const SourceLocation& location = {});

}  // namespace lockstep::datalog
