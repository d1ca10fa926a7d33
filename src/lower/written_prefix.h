// Finds the elements of `out` and `scratch` buffers that a launch writes before anything can read them, so
// that back ends zero only the rest. The stores are found once (`lower/sure_stores.h`) and kept with the
// compiled code. At each launch the host puts in the sizes, and sees how far the indices count without a gap.
#pragma once

#include <lockstep/backend.h>

#include "ir/packed_program.h"
#include "lower/sure_stores.h"

namespace lockstep::lower {

template <class Archive>
void fields(Archive& archive, LaunchValue& value) {
  archive(value.op, value.type, value.left, value.right, value.immediate);
}

template <class Archive>
void fields(Archive& archive, DigitConstraint& constraint) {
  archive(constraint.form.factors, constraint.form.base, constraint.limit, constraint.kind,
          constraint.quotient);
}

template <class Archive>
void fields(Archive& archive, SureStores& stores) {
  archive(stores.parameter, stores.constraint_count, stores.base_count, stores.index.factors,
          stores.constraints, stores.bases);
}

class WrittenPrefixes {
 public:
  WrittenPrefixes() = default;
  explicit WrittenPrefixes(const Program& program);

  template <class Archive>
  friend void fields(Archive& archive, WrittenPrefixes& prefixes) {
    archive(prefixes.workgroup_, prefixes.sure_.values, prefixes.sure_.stores);
  }

  /// The part of a zeroed parameter's buffer that this launch may leave unwritten. Allocates nothing.
  backend::Range to_zero(u32 parameter, const backend::Launch& launch) const;

 private:
  Extent workgroup_;
  StoresOfLaunch sure_;
};

}  // namespace lockstep::lower
