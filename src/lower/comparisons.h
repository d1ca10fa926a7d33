// Reads a condition as comparisons of `u32` values.
#pragma once

#include "ir/program_data.h"

namespace lockstep::lower {

struct Comparison {
  RowId smaller;
  RowId larger;
  bool is_strict;
};

struct Comparisons {
  std::vector<Comparison> all;
  bool are_sufficient = true;  ///< If all of them hold, the condition has the outcome.
};

/// What must hold if `condition` is `outcome`.
Comparisons implied_comparisons(const ProgramData& program, RowId condition, bool outcome);

}  // namespace lockstep::lower
