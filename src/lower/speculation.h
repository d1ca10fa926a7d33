// Runs float arithmetic at nearly full speed on a target whose `f32` instructions flush subnormals.
//
// The exact routines test and branch at each operation, which makes a loop of them six times slower. So a
// stretch of code without side effects first runs speculatively, with the target's bare instructions, and
// tests only the few values that `lower/tiny_tests.h` names. If one of those was small enough to lead to a
// subnormal, the stretch runs again with the exact routines.
#pragma once

#include "lower/exact_floats.h"
#include "lower/stages.h"

namespace lockstep::lower {

/// The `immediate` of an arithmetic row that is the target's own instruction, whatever its flaws.
inline constexpr u64 bare_instruction = 1;
/// The `immediate` of a float operation in a second run. Unrolling those would take registers from the first
/// run.
inline constexpr u64 rarely_run = 2;

inline bool is_bare_instruction(const Row& row) {
  return info(row.op).group == OpGroup::Arithmetic && row.immediate == bare_instruction;
}

inline bool is_rarely_run(const Row& row) {
  return info(row.op).group == OpGroup::Arithmetic && row.immediate == rarely_run;
}

/// `flaws` are those of `f32`.
Source speculate_on_subnormals(const Source& program, const FloatFlaws& flaws);

}  // namespace lockstep::lower
