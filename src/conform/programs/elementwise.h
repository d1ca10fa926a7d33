// Random maps over buffers: the kernels for which compilers drop guards and zero fills and merge invocations.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

/// Writes a whole program into an empty draft.
void write_elementwise(Draft& draft);

}  // namespace lockstep::conform
