// Static single assignment form, written with the ordinary rows. The validator's proof of uniformity and all
// of `lower` start from it.
//
// - A phi, which the code also calls a merge, is a variable. Each incoming edge has one `Set`, and one `Get`
//   reads it, right after an `End` or at the head of a `Loop`. An edge that comes from before the range, into
//   a loop's head or around an `If` without an `Else`, is a `Declare`.
// - A `For` becomes a `Loop` with a counter. Unreachable rows and unused values are gone, so a jump is the
//   last row of its block.
// - A `Trap` only reports the failure, and a `Return` follows it.
// - Ids, lengths and scalars are read once, at the top. Integer arithmetic on constants is folded.
//
// Where the number of phis would grow with the square of the program, some variables stay mutable.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

namespace mark {
inline constexpr u8 merge = 4;    ///< The `Get` of a merge.
inline constexpr u8 counter = 8;  ///< The merge of a `For`: it rises by one while below the bound.
}  // namespace mark

/// A program in that form.
struct Ssa : ProgramData {
  Ssa() = default;
  explicit Ssa(ProgramData program) : ProgramData(std::move(program)) {}
};

/// The program's types and scopes must be valid.
Ssa to_ssa(const ProgramData& program);
Ssa to_ssa(const Ssa& program) = delete;

/// The `Declare` and `Set` rows of each variable.
std::vector<std::vector<RowId>> assignments_by_variable(const ProgramData& program);

/// How often the loop of a `mark::counter` row repeats at most, if its bounds are constants.
std::optional<u64> counted_passes(const ProgramData& program,
                                  const std::vector<std::vector<RowId>>& assignments, RowId counter);

/// For each row, whether it is an operand.
std::vector<bool> find_used_rows(const ProgramData& program);

ProgramData remove_dead_rows(const ProgramData& program);

}  // namespace lockstep
