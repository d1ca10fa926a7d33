// The proof that every invocation of a barrier's scope reaches it.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

/// Throws V010 for a barrier in control flow that is not uniform over its scope. The program's types and
/// scopes must be valid.
void check_barriers(const ProgramData& program);

}  // namespace lockstep
