// Calls of the functions in `integer_idioms.lk` and `float_idioms.lk`, which random ops seldom spell out.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

/// The idioms of a number type, with their generic arguments.
std::vector<std::string> idiom_names(Type type);

/// Appends the rows of an idiom. The operands and the result have one number type.
Term write_idiom(Draft& draft, const std::string& name, const std::array<Term, 3>& operands);

inline Term write_random_idiom(Draft& draft, const std::array<Term, 3>& operands) {
  return write_idiom(draft, draft.random.pick(idiom_names(operands[0].type)), operands);
}

/// A value at which compilers have special cases: a small number, a power of two or its neighbour, the limit
/// of a narrower type, or one of these negated.
u64 landmark(Type type, Random& random);

}  // namespace lockstep::conform
