// Arguments for the functions that have too many to check them all.
#pragma once

#include <vector>

#include "text/maths_functions.h"

namespace lockstep::maths {

/// Both are numbers of the function's type, but the second of `ldexp` is an `i32`.
struct Arguments {
  f64 first = 0;
  f64 second = 0;
};

/// Special values and the places where a result or a method changes, with their neighbours.
std::vector<Arguments> edge_arguments(const Function& function, Type type);

/// From the whole range, and crowded where errors are largest. They are the same on every machine.
std::vector<Arguments> random_arguments(const Function& function, Type type, u32 count, u64 seed);

}  // namespace lockstep::maths
