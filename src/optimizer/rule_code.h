// The rule table as data for kernels/simplify.lk.
#pragma once

#include <vector>

#include "optimizer/rules.h"

namespace lockstep::optimizer {

/// Where each op's rules start, then the landmarks of each type, then the rules by op. Throws `InternalError`
/// for a rule of a form that the kernel cannot match or build.
std::vector<u64> encode_rules(std::span<const Rule> rules);

/// The constants by which a kernel reads those words, as the text of `rule_layout.lk`.
std::string rule_layout_text();

}  // namespace lockstep::optimizer
