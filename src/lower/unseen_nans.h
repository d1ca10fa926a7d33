// A `bitcast` of a float must give the canonical bits for a NaN, which takes a comparison and a select. Often
// those bits cannot be seen: all that depends on them is then combined with a NaN anyway, as the power of two
// in `exp` is. The pass makes such a `bitcast` a bare instruction.
#pragma once

#include "ir/ssa.h"

namespace lockstep::lower {

void drop_unseen_nan_fixups(Ssa& program);

}  // namespace lockstep::lower
