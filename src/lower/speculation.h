// Loops of `fma` at nearly full speed, on a target whose `f32` instruction flushes subnormals.
//
// A test and a branch at each `fma` make such a loop six times slower. So a loop that can be repeated runs
// with the bare instruction, noting its smallest operand, and runs again with exact code if that was tiny.
#pragma once

#include "ir/program_data.h"

namespace lockstep::lower {

/// The `immediate` of an arithmetic row that is the target's own instruction, whatever its flaws.
inline constexpr u64 bare_instruction = 1;
/// The `immediate` of an `Fma` in a second run. Unrolling those would take registers from the first.
inline constexpr u64 rarely_run = 2;

/// The program must be valid, and not in SSA form.
ProgramData speculate_on_fma(const ProgramData& program);

}  // namespace lockstep::lower
