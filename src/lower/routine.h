// Functions in the kernel language that stand in for an op which a target lacks, or gets wrong.
#pragma once

#include "ir/function_rows.h"

namespace lockstep::lower {

struct Routine {
  std::string_view file;  ///< An embedded file.
  std::string function;   ///< With its generic arguments.
  std::vector<Type> operands;
  Type result;
};

FunctionRows routine_rows(const Routine& routine);

/// A kernel that takes the operands as scalars, and ends by storing the result into its last parameter. A
/// `bool` is stored as a `u8`.
Program routine_kernel(const Routine& routine);

}  // namespace lockstep::lower
