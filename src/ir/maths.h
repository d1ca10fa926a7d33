// The correctly rounded functions on f32, for front ends. They are no ops: a call becomes a copy of a
// routine's rows. Those are written in the kernel language, so src/maths, which has the parser to hand,
// defines all this.
#pragma once

#include "ir/program_data.h"

namespace lockstep::maths {

inline constexpr std::array<std::string_view, 13> function_names = {
    "exp", "exp2", "log", "log2", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"};

bool is_function(std::string_view name);

/// Row 0 stands for the argument, and the last row is the result. All others are constants and arithmetic.
/// A routine is parsed when it is first asked for.
const std::vector<Row>& routine(std::string_view name);

/// Hands each row of a call to `append`, which gives the row's id, and returns the id of the result.
template <class Append>
RowId copy_routine(std::string_view name, RowId argument, Append append) {
  std::vector<RowId> ids = {argument};
  for (Row row : std::span(routine(name)).subspan(1)) {
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = ids[row.operands[i]];
    ids.push_back(append(row));
  }
  return ids.back();
}

}  // namespace lockstep::maths
