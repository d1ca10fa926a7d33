// Writes an expression's automaton into the tables.
#pragma once

#include "library/match/anchors.h"
#include "library/match/tables.h"

namespace lockstep::match {

/// Adds the header, the class map and the records. Gives the offset of each anchor's glance.
std::vector<u32> add_regex(Tables& tables, u32 pattern, const Automaton& automaton, bool is_lazy,
                           const std::optional<Anchoring>& anchoring, u32 glance_states);

}  // namespace lockstep::match
