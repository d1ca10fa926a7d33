// The guesses of `lower/interior.h`: how comparisons come out away from the borders of a launch, and which
// inequalities between ids and scalars it takes for that to be so.
#pragma once

#include <set>

#include "ir/shapes.h"
#include "lower/ranges.h"

namespace lockstep::lower {

/// The test computes in `i64`. It cannot overflow, since its values are no larger than this.
inline constexpr Wide largest_tested_value = Wide{1} << 33;

/// Rows with their factors.
using Sum = std::vector<std::pair<RowId, i32>>;

/// What a vector must show to run the second version.
struct InteriorTest {
  std::map<Sum, Wide> nonnegative;  ///< The least constant for each sum.
  std::set<RowId> wide_values;      ///< These must be small enough to test.
  std::vector<RowId> conditions;    ///< These must be true.
};

struct InteriorGuesses {
  InteriorTest test;
  std::vector<RowFinding> findings;
  std::vector<RowId> covered_accesses;  ///< In bounds for all lanes, even the inactive ones.
};

/// For a GPU's thread: only the arms with the most work are guessed. The test will stand before the row
/// `start`, which is in no range, and may use the values before that.
InteriorGuesses guess_for_thread(const Ssa& code, const Shapes& shapes, RowId start);

/// `lengths` has the `Len` row of each buffer.
InteriorGuesses guess_for_vector(const Ssa& code, const Shapes& shapes,
                                 const std::map<SymbolId, RowId>& lengths);

}  // namespace lockstep::lower
