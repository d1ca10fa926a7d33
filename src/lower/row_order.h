// Lets a CPU walk a launch of several axes in the order of its memory, whatever the workgroup's shape. A GPU
// wants small tiles, but a tile's rows are short streams that a CPU's prefetchers cannot follow.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

struct Walk {
  /// The written axis that trades places with x, because memory runs along it.
  u32 row_axis = 0;
  /// Each row of a workgroup becomes a workgroup of its own.
  bool splits_workgroups = false;

  Extent reordered(Extent written) const {
    if (row_axis != 0) std::swap(written.x, row_axis == 1 ? written.y : written.z);
    return written;
  }
};

/// Changes nothing if invocations share anything with their workgroup. It keeps the tiles where they may keep
/// data in the caches: for a long loop, or for an access that runs down a column as in a transpose.
Walk choose_walk(const Source& program);

/// The same invocations, walked that way. The back end reorders `groups`, which still counts the workgroups
/// as written, and launches as many of the new ones as cover them.
Source follow_walk(Source program, Walk walk);

/// Whether it stores to a buffer that it also loads in several places, as a relaxation in place does.
bool updates_in_place(const ProgramData& program);

}  // namespace lockstep::lower
