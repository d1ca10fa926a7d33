// Lets variables of one type share a symbol if their live ranges do not overlap, as a linear-scan register
// allocator does. Each variable becomes a stack slot in LLVM IR, and promoting those to registers takes time
// with the number of slots times the number of basic blocks. A long sequence of loops has many of both, but
// only a few variables that are live at once.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// For GPUs only, where all variables of a type are stored alike. It relies on a property of phis and of
/// declared variables: one whose rows all lie within a loop carries no value from one iteration to the next.
void share_variables(Predicated& code);

}  // namespace lockstep::lower
