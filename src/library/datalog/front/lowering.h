// Turns one alternative of a clause into a rule: it flattens the values, types them, and checks that every
// variable gets a value.
#pragma once

#include "library/datalog/front/rewriting.h"
#include "library/datalog/front/types.h"

namespace lockstep::datalog {

struct Context {
  const Sources& sources;
  const Types& types;
  Core& core;
};

/// With `dominating`, the rule's first two atoms are the head and that one, as `Subsumption` wants them.
Rule lower_rule(const Context& context, Node head, const std::optional<Node>& dominating, Conjunction body,
                u32 clause);

}  // namespace lockstep::datalog
