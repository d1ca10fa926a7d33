// Integer ops on the integers of mathematics, for sizes and constant expressions, which must not wrap.
#pragma once

#include <lockstep/program.h>

namespace lockstep {

struct ExactInteger {
  enum class Fault : u8 { None, Overflow, DivisionByZero };

  __int128 value;
  Fault fault;  ///< It travels as a value, so that `select` can discard it.

  static ExactInteger of(Type type, u64 bits);
  /// Whether it is a value of this type.
  bool fits(Type type) const;
  u64 bits(Type type) const { return static_cast<u64>(value) & all_ones(type); }
};

/// An arithmetic row whose operands and result are integers or `bool`. Sums, products, quotients, shifts,
/// comparisons and conversions take any operands. Ops that look at bits need operands within their type.
ExactInteger apply_exactly(const Row& row, const std::array<Type, 3>& types,
                           const std::array<ExactInteger, 3>& operands);

/// Whether a device's result of an arithmetic row differs from the true one. A conversion never counts.
bool wraps(const Row& row, const std::array<Type, 3>& types, const std::array<u64, 3>& operands);

}  // namespace lockstep
