// Writes `eqrel`, choice and subsumption as rules over hidden relations, so that the engine needs only joins.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// What is derived for the relation becomes links, and the relation is their closure. Adds those rules.
void define_equivalence(Core& core, RelationId relation, u32 clause, std::vector<Rule>& rules);

/// What is derived for the relation becomes candidates. Each key is a list of columns.
void define_choice(Core& core, RelationId relation, const std::vector<std::vector<u32>>& keys, u32 clause);

void add_subsumption(Core& core, Rule rule);

/// Sends a rule's tuples to its relation's intake.
void redirect_head(const Core& core, Rule& rule);

/// Keeps a rule from using the dominated tuples of its own stratum's relations.
void skip_dominated_tuples(const Core& core, u32 stratum, Rule& rule);

}  // namespace lockstep::datalog
