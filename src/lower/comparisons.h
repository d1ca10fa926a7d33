// Reads a condition as comparisons of integers.
#pragma once

#include "ir/program_data.h"

namespace lockstep::lower {

struct Outcome {
  RowId condition;
  bool is_true;
};

struct Comparison {
  RowId smaller;
  RowId larger;
  bool is_strict;
};

struct Implied {
  std::vector<Outcome> all;
  bool are_sufficient = true;  ///< If all of them hold, the condition has the outcome.
};

bool is_integer_comparison(const ProgramData& program, RowId id);

/// For `<`, `<=`, `>` and `>=`.
Comparison as_order(const Row& comparison, bool outcome);

/// What the parts of `condition` must be if it is `outcome`.
Implied implied_outcomes(const ProgramData& program, RowId condition, bool outcome);

}  // namespace lockstep::lower
