// Chooses the split points of `lower/regions.h`: the rows that the workgroup runs once for all its
// invocations. They are the barriers, the control flow around barriers, and loops that stride through a
// buffer. Cutting such a loop interchanges it with the loop over invocations, so that memory is read in
// order.
#pragma once

#include "ir/shapes.h"
#include "ir/structure.h"

namespace lockstep::lower {

/// For each row, whether it is a loop that strides through a buffer, and that can be cut.
std::vector<bool> find_strided_loops(const Ssa& program, const Structure& structure, const Shapes& shapes);

/// For each row, whether it is a split point.
std::vector<bool> choose_cuts(const Ssa& program, const Structure& structure, const Shapes& shapes);

}  // namespace lockstep::lower
