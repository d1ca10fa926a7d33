// The inputs whose results lie nearest to a tie, and the exceptions that follow from them.
#pragma once

#include <string>
#include <vector>

#include "oracle.h"

namespace lockstep::maths {

/// An input is hard if `Oracle::distance_to_tie` is below this. The routines' own error is far smaller, so
/// they round all other inputs right.
inline constexpr double hard_distance = 16;

inline constexpr const char* hardest_path = "tools/maths/hardest.txt";
inline constexpr const char* exceptions_path = "src/maths/f32/exceptions.lk";

/// A line of that file.
std::string hardest_line(const Oracle& function, f32 input);

/// A function's inputs in that file. Of a symmetric function it lists only the positive ones.
std::vector<f32> read_hardest(const Oracle& function);

/// A function's values in f64, before their rounding and its exceptions.
std::vector<f64> wide_values(const Oracle& function, std::span<const f32> inputs);

/// What `exceptions_path` must hold: the hard inputs whose `wide_values` round to the wrong f32.
std::string derive_exceptions();

}  // namespace lockstep::maths
