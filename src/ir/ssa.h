// Static single assignment, within the ordinary rows. Analyses need to know which value a read sees; the
// validator's proof of uniformity and all of `lower` start from this form.
//
// - A variable is a merge: each incoming edge has one `Set`, and one `Get` reads it, right after an `End` or
//   a `Loop` (the header). An edge from before the range, into a header or around an arm, is a `Declare`.
// - `For` is a `Loop` with a counter. Rows that cannot run, or whose values nothing needs, are gone.
// - A `Trap` only reports; a `Return` follows it.
// - Ids, lengths and scalars stand once, at the top. Integer arithmetic on constants is folded.
//
// Where merges would grow with the square of the program, some variables stay as they were written.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 merge = 4;    ///< The `Get` of a merge.
inline constexpr u8 counter = 8;  ///< The merge of a `For`: it rises by one while below the bound.
}  // namespace mark

/// The program's types and scopes must be valid.
ProgramData to_ssa(const ProgramData& program);

/// The `Declare` and `Set` rows of each variable.
std::vector<std::vector<RowId>> assignments_by_variable(const ProgramData& program);

/// How often the loop of a `mark::counter` row repeats at most, if its bounds are constants.
std::optional<u64> counted_passes(const ProgramData& program,
                                  const std::vector<std::vector<RowId>>& assignments, RowId counter);

/// For each row, whether it is an operand.
std::vector<bool> find_used_rows(const ProgramData& program);

ProgramData remove_dead_rows(const ProgramData& program);

}  // namespace lockstep
