// Chooses the layout of shared arrays. Where each invocation of a tiled kernel takes several adjacent
// elements, the lanes of a vector read with a stride, and must shuffle. Such an array is stored in phases
// instead: first the elements whose index leaves a remainder of 0 by the stride, then those with 1, and so
// on.
#pragma once

#include "lower/stages.h"

namespace lockstep::cpu {

/// For each symbol of the skeleton, its number of phases: a power of two, and 1 for the plain layout.
std::vector<u32> choose_phases(const lower::Regions<lower::Predicated>& regions);

}  // namespace lockstep::cpu
