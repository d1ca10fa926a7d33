// Expansion sees only what the chosen kernel uses. This finds misspelled names in the rest: other kernels,
// unused functions, constants and types, and the arms of `const if` that were not chosen.
#pragma once

#include "text/module.h"

namespace lockstep::text {

/// Throws P004 for the first name that nothing declares. Types and fields depend on generic arguments, and
/// are left to expansion.
void check_names(const Sources& sources, const Module& module);

}  // namespace lockstep::text
