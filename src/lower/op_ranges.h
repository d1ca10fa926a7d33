// The range of an integer row that is no linear form of its operands.
#pragma once

#include "ir/program_data.h"
#include "lower/linear_form.h"

namespace lockstep::lower {

/// `operands` has the ranges of those that are integers.
Range range_of_result(const ProgramData& program, const Row& row, const std::array<Range, 3>& operands);

Range hull(Range a, Range b);

}  // namespace lockstep::lower
