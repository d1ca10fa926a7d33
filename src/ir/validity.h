// A `Program` is immutable, so it and all its copies remember that `validate` has accepted it.
#pragma once

#include <lockstep/program.h>

namespace lockstep {

bool is_known_to_be_valid(const Program& program);

/// For `validate` alone.
void remember_as_valid(const Program& program);

}  // namespace lockstep
