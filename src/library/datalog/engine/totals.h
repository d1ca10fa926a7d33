// Folds the values of an aggregate into the totals of its new groups.
#pragma once

#include "library/datalog/engine/relation.h"

namespace lockstep::datalog {

class Totals {
 public:
  Totals(Kernels& kernels, const Aggregate& aggregate, Relation& groups);

  /// Takes pairs of a group's row number and a value.
  void add(const AnyBuffer& pairs, u64 count);
  void finish();

 private:
  Kernels& kernels_;
  bool takes_maximum_;
  bool sums_floats_;
  u64 first_new_group_;
  AnyBuffer totals_;
  RowStore addends_;  ///< Floats wait here, since an exact sum is rounded only once.
};

}  // namespace lockstep::datalog
