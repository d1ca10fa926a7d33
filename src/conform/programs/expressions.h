// Random programs of short expressions, for the faults of peephole optimizers: a conversion or a narrow load
// that meets a constant, an op on another's result, and the idioms that compilers recognise.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

void write_expressions(Draft& draft);

}  // namespace lockstep::conform
