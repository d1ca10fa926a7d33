// The rule table as data for kernels/simplify.lk.
#pragma once

#include <lockstep/text.h>

#include <vector>

#include "optimizer/rules.h"

namespace lockstep::optimizer {

/// Three words for each op: where its rules start, facts of which each of them needs one, and the fact that
/// it gives as a first operand. Then the landmarks of each type, and each op's rules, with a 0 after the
/// last. Throws `InternalError` for a rule of a form that the kernel cannot match or build.
std::vector<u64> encode_rules(std::span<const Rule> rules);

/// Adds the constants by which the kernel reads those words.
void add_rule_constants(std::vector<NamedConstant>& constants);

}  // namespace lockstep::optimizer
