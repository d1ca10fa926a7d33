// The rule table as data for kernels/simplify.lk.
#pragma once

#include <vector>

#include "optimizer/rules.h"

namespace lockstep::optimizer {

/// Three words for each op: where its rules start, facts of which each of them needs one, and the fact that
/// it gives as a first operand. Then the landmarks of each type, and each op's rules, with a 0 after the
/// last. Throws `InternalError` for a rule of a form that the kernel cannot match or build.
std::vector<u64> encode_rules(std::span<const Rule> rules);

/// The constants by which a kernel reads those words, as the text of `rule_layout.lk`.
std::string rule_layout_text();

}  // namespace lockstep::optimizer
