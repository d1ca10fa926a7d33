// How each value, and the control flow that reaches each row, differs between invocations that run side by
// side. The validator proves barriers uniform with it, and back ends keep values scalar and accesses
// consecutive.
#pragma once

#include "ir/ssa.h"

namespace lockstep {

/// The widest set of invocations that agree. `Lanes` is a subgroup, or a vector within one.
enum class Scope : u8 { Grid, Workgroup, Lanes, Invocation };

/// Among the invocations that compute it together, a value is `base + stride * position`, wrapping.
struct Shape {
  Scope scope = Scope::Invocation;  ///< Of the base.
  u8 zero_bits = 0;                 ///< The base is a multiple of 2 to this power.
  u64 stride = 0;

  bool is_varying() const { return scope == Scope::Invocation; }
  /// The scope of the value itself.
  Scope uniform_scope() const { return stride == 0 ? scope : Scope::Invocation; }
  bool is_uniform(Scope over = Scope::Lanes) const { return uniform_scope() <= over; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// In lowered programs, the axis of `LocalId` that counts through the workgroup, x fastest.
inline constexpr u32 linear_axis = 3;

struct Shapes {
  std::vector<Shape> values;
  /// For each row, the scope over which all invocations that have not ended reach it together.
  std::vector<Scope> control;
  /// For each row, the `If` that narrowed `control`, or `no_row`.
  std::vector<RowId> divergence;
  /// For each variable, whether invocations side by side may enter its merge by different edges or passes.
  std::vector<bool> merges_apart;
  /// For each `Break` and `Continue`, the scope over which all that are still in the loop take it together.
  std::vector<Scope> jump;
};

/// `position` is `lid.x`.
Shapes shapes_in_workgroup(const Ssa& program);

/// `position` counts through an aligned run of `lanes` invocations, a power of two.
Shapes shapes_in_vector(const Ssa& program, u32 lanes);

/// Only what an invocation can compute for itself, without a look at memory that is written or at its
/// neighbours, is uniform. So even one that has ended, and that no barrier orders, finds the same value.
Shapes shapes_without_ordering(const Ssa& program);

}  // namespace lockstep
