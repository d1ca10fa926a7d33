// Finds the stores into zeroed buffers that a launch surely makes, by a backward must-analysis. Each is an
// index in digits (`lower/digit_forms.h`), with the constraints on those digits under which every path
// reaches such a store. A buffer has none if anything might read it before it is written.
#pragma once

#include "lower/digit_forms.h"

namespace lockstep::lower {

struct DigitConstraint {
  enum class Kind : u8 { Below, BelowSigned, Divides, DividesByPowerOfTwo };

  DigitForm form;
  ValueId limit = 0;  ///< Or the divisor.
  Kind kind = Kind::Below;
  u8 quotient = 0;  ///< The digit that a division defines. Its remainder is the next.
  friend bool operator==(const DigitConstraint&, const DigitConstraint&) = default;
};

/// Stores that differ only in the bases of their indices, like those of a vector's parts.
struct SureStores {
  static constexpr u32 most_constraints = 12;
  static constexpr u32 most_bases = 32;

  u8 parameter = 0;
  u8 constraint_count = 0;
  u8 base_count = 0;
  DigitForm index;  ///< With a base of 0.
  /// The outermost first. A division stands before the first use of its digits.
  std::array<DigitConstraint, most_constraints> constraints{};
  std::array<ValueId, most_bases> bases{};
};

struct StoresOfLaunch {
  std::vector<LaunchValue> values;
  std::vector<SureStores> stores;
};

StoresOfLaunch find_sure_stores(const Ssa& program);

}  // namespace lockstep::lower
