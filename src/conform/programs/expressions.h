// Random programs of short expressions, for the faults of peephole optimizers: a conversion or a narrow load
// that meets a constant, an op on another's result, and the idioms that compilers recognise.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

/// Programs with consecutive numbers take the idioms in turn, so that a few dozen have them all.
void write_expressions(Draft& draft, u32 number);

}  // namespace lockstep::conform
