// Gives a region a second version, for the vectors that lie in the interior of the launch.
//
// Index checks, the guards of arrays with axes, and the tests and clamps at the borders of a stencil compare
// linear forms of `gid`, and come out the same way almost everywhere. So the pass guesses their outcomes, and
// collects the inequalities that the guesses need. One test on scalars then shows that those hold for all
// lanes and all iterations. Such a vector runs a copy of the region in which the guesses are folded, so that
// it has no masks, and consecutive accesses. Any other vector runs the region as it was, so a wrong guess
// costs only the test.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

/// The region must have its width. It stays as it is if there is little to gain. Scalar code is treated as a
/// thread is.
void add_interior_version(Region<Ssa>& region);

/// For a GPU's thread, whose branches are cheap. It gets a second version only if that takes a check out of a
/// loop, or any branch out of the loop over stacked rows. There it would keep the loads of several iterations
/// from being in flight together. The test stands just before that loop, so it may use what the thread has
/// loaded until then.
void add_interior_version(Ssa& thread, bool has_stacked_rows);

}  // namespace lockstep::lower
