// Guesses that a vector does not straddle a multiple of a divisor. Then `i / n` is the same in all its lanes
// and `i % n` is consecutive, so that the indices of flat grids, periodic borders and butterflies need no
// gathers. Masks, shifts and `^` are treated alike. `lower/interior.h` tests the guesses.
#pragma once

#include "ir/ssa.h"

namespace lockstep::lower {

struct Straightened {
  Ssa code;
  /// Unused `bool` rows that need only ids and scalars. Where all are true, `code` does what the original
  /// did.
  std::vector<RowId> guesses;
};

/// For vectors of `width` lanes.
Straightened straighten_indices(const Ssa& code, u32 width);

}  // namespace lockstep::lower
