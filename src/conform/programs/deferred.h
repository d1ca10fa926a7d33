// Adds `accumulate` and `append` to a random program, at any place and of any of its values.
#pragma once

#include "conform/random.h"
#include "conform/trial.h"

namespace lockstep::conform {

/// The trial as it is if some of its values or branches may depend on the schedule.
Trial with_deferred_writes(Trial trial, Random& random);

}  // namespace lockstep::conform
