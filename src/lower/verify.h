// Checks that a pass has kept the rules of its stage, so that a fault shows where it is made and not as wrong
// code later. The rules are those of `lower/stages.h` and `ir/ssa.h`, on top of the validator's rules for
// types, scopes and nesting. Each check takes linear time.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// The first broken rule, with the number of its row. Empty if the code is sound.
using Fault = std::optional<std::string>;

Fault find_fault(const Source& source);
Fault find_fault(const Ssa& ssa);
Fault find_fault(const Predicated& code);
Fault find_fault(const Regions<Ssa>& regions);
Fault find_fault(const Regions<Predicated>& regions);

}  // namespace lockstep::lower
