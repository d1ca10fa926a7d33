// Writes the integers of a kernel, modulo 2^32, as sums of digits with factors that the host can compute. A
// digit counts from 0: it is a part of an invocation's ids, or the iteration of a loop.
#pragma once

#include <map>

#include "ir/ssa.h"
#include "ir/structure.h"

namespace lockstep::lower {

/// A value that is the same for a whole launch. Its operands are earlier ones.
struct LaunchValue {
  Op op;
  Type type;
  u8 left = 0;
  u8 right = 0;
  u32 immediate = 0;
  friend auto operator<=>(const LaunchValue&, const LaunchValue&) = default;
};

/// The first two launch values are the constants 0 and 1.
using ValueId = u8;
inline constexpr u32 most_launch_values = 255;

namespace digit {
inline constexpr u32 lane = 0;      ///< `lid.x`, or only its lane if rows hold whole subgroups.
inline constexpr u32 subgroup = 1;  ///< The rest of `lid.x`.
inline constexpr u32 local_y = 2;
inline constexpr u32 local_z = 3;
inline constexpr u32 group_x = 4;
inline constexpr u32 outermost_loop = 7;   ///< Loops at one depth share a digit.
inline constexpr u32 first_quotient = 11;  ///< Each `Division` has a quotient, and then a remainder.
inline constexpr u32 count = 15;
}  // namespace digit

struct DigitForm {
  std::array<ValueId, digit::count> factors{};
  ValueId base = 0;

  bool has_digits() const { return factors != decltype(factors){}; }
  friend auto operator<=>(const DigitForm&, const DigitForm&) = default;
};

/// How many values `digit::lane` has.
inline u32 lanes_in_a_row(Extent workgroup) {
  return workgroup.x % subgroup_size == 0 ? subgroup_size : workgroup.x;
}

class DigitForms {
 public:
  struct Division {
    DigitForm dividend;
    ValueId divisor;
    bool needs_power_of_two;  ///< It was written with a mask.
    friend auto operator<=>(const Division&, const Division&) = default;
  };

  DigitForms(const Ssa& program, const Structure& structure);

  std::optional<DigitForm> of(RowId id) { return of(id, 0); }
  /// The iteration of a loop that has a counter, unless it nests too deep.
  std::optional<DigitForm> iteration_of(RowId loop) const;
  RowId first_value(RowId counter) const;

  /// These give nothing once there are too many launch values.
  std::optional<DigitForm> constant(u32 bits);
  std::optional<DigitForm> combine(Op op, Type type, const std::optional<DigitForm>& a,
                                   const std::optional<DigitForm>& b);

  const std::vector<LaunchValue>& values() const { return values_; }
  const std::vector<Division>& divisions() const { return divisions_; }

 private:
  std::optional<DigitForm> of(RowId id, u32 depth);
  std::optional<DigitForm> compute(RowId id, u32 depth);
  std::optional<DigitForm> of_id(const Row& row, u32 first_x_digit);
  std::optional<DigitForm> divide(const Row& row, const DigitForm& a, std::optional<DigitForm> b);
  ValueId value(LaunchValue wanted);
  ValueId value(Op op, Type type, ValueId a, ValueId b);

  const Ssa& program_;
  const Structure& structure_;
  std::vector<std::vector<RowId>> edges_;
  std::map<RowId, std::optional<DigitForm>> forms_;
  std::vector<LaunchValue> values_;
  std::vector<Division> divisions_;
  bool is_full_ = false;
};

}  // namespace lockstep::lower
