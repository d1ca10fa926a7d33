// The algebraic rules. The tests prove each one with Z3, for each of its types.
#pragma once

#include "optimizer/pattern.h"

namespace lockstep::optimizer {

struct Rule {
  Pattern from;   ///< Only its first operand may be an op. A commutative op also matches the other way round.
  Pattern to;     ///< A leaf, or one op.
  TypeSet types;  ///< The T of `from`'s op.
};

/// The first that applies is taken, again and again, so each must lead toward an end.
std::span<const Rule> rule_table();

}  // namespace lockstep::optimizer
