// Random whole programs. Each is valid, ends, has no race, and does not depend on the order of its atomics.
#pragma once

#include "conform/trial.h"

namespace lockstep::conform {

/// Program `number` of the sequence that `seed` names, with its inputs.
Trial random_program(u64 seed, u32 number);

}  // namespace lockstep::conform
