// Chooses the few values to test so that a stretch of `f32` arithmetic provably meets no subnormal.
//
// Say that a float has grain n if it is a multiple of 2^-n. A sum has the larger grain of its terms, a
// product the sum of its factors' grains, and rounding raises neither. No float of grain 126 is subnormal. A
// float is tiny if it is not 0 and below 2^-40 in size, and one that is not tiny has grain 63.
#pragma once

#include <set>

#include "ir/program_data.h"

namespace lockstep::lower {

inline constexpr u32 smallest_bits_that_are_not_tiny = (127 - 40) << 23;

struct TinyTests {
  std::set<RowId> values;      ///< Each is tested once it is computed, or at the start if it is older.
  std::set<SymbolId> symbols;  ///< Variables and local arrays, whose contents are tested at the start.
};

/// Whether the row is a constant that would fail its test.
bool is_tiny_constant(const ProgramData& program, RowId id);

/// The tests that protect the `bare` rows from `begin` up to `end`, which are sums, products and `fma`.
TinyTests plan_tiny_tests(const ProgramData& program, RowId begin, RowId end, const std::vector<bool>& bare);

}  // namespace lockstep::lower
