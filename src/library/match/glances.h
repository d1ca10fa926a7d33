// A glance tests whether a match can pass through an anchor at some position. It is two small deterministic
// automata, of which one reads forwards from there and one backwards. They have only the states that text is
// likely to reach, and answer "maybe" at any other, so none can explode.
#pragma once

#include "library/match/anchors.h"
#include "library/match/subsets.h"
#include "library/match/tables.h"

namespace lockstep::match {

/// Adds automata of at most `most_states` each. Gives the offset in `Tables::data` of each anchor's glance.
std::vector<u32> add_glances(Tables& tables, const Automaton& automaton, const ByteClasses& classes,
                             std::span<const Anchor> anchors, u32 most_states);

}  // namespace lockstep::match
