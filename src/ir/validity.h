// A `Program` is immutable, so it and all its copies remember that `validate` has accepted it.
#pragma once

#include <lockstep/program.h>

#include <atomic>

namespace lockstep {

bool is_known_to_be_valid(const Program& program);

/// For a caller that may find the program's code in the kernel cache, which shows that its barriers have
/// passed. Whoever compiles it instead must call `validate`.
void validate_all_but_barriers(const Program& program);

/// For `validate`, and for a program that a pass has made of a valid one.
void remember_as_valid(const Program& program);

/// Where a program keeps the number of axes on which its default launch must be checked, so that a launch
/// need not read its rows.
inline constexpr u8 unknown_launch_axes = 0xFF;
std::atomic<u8>& remembered_launch_axes(const Program& program);

}  // namespace lockstep
