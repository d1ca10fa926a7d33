// Random programs that are written as source text, for the forms that a front end flattens: records, vectors,
// arrays with axes, index spaces, checks, `print` and the standard modules.
//
// An invocation writes only the elements at its own position, and a shared array is written once, before a
// barrier. So they have no race.
#pragma once

#include "conform/trial.h"

namespace lockstep::conform {

struct SourceTrial {
  std::string source;
  Trial trial;
};

SourceTrial random_source_program(u64 seed, u32 number);

}  // namespace lockstep::conform
