// Rewrites of a clause's syntax, which leave a plain list of atoms, negated atoms and tests.
#pragma once

#include <set>

#include "library/datalog/front/syntax.h"

namespace lockstep::datalog {

using NameSet = std::set<std::string>;
using Conjunction = std::vector<Node>;

/// Adds the names of a node's variables, with or without those inside its aggregates.
void collect_variables(const Node& node, bool enters_aggregates, NameSet& names);

/// The variables of an aggregate's value to which its own body gives values. They hide those of the rule.
NameSet own_variables(const Node& aggregate);

/// The disjunctive normal form of a condition.
std::vector<Conjunction> alternatives_of(const Sources& sources, const Node& condition);

/// For some `inline` relations, their clauses.
using Definitions = std::map<std::string, std::vector<const Clause*>>;

/// Replaces the atoms of these relations by the bodies of their clauses.
void expand_inline_atoms(const Sources& sources, const Definitions& definitions, Node& condition);

/// A witness is a variable that gets its value only inside a `min` or `max`, and is used outside it. This
/// repeats that aggregate's body in the rule, for the matches that reach the extreme. Gives whether it found
/// a witness among the `unbound` variables.
bool bind_witnesses(const Sources& sources, const NameSet& unbound, Node& head, Conjunction& body);

}  // namespace lockstep::datalog
