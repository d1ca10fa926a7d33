// The hash set over a relation's rows. tables.lk has the layout, and sets.lk the method.
#pragma once

#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {

/// It is made only when a search or an insertion needs it. Every call takes the same store.
class HashSet {
 public:
  explicit HashSet(Kernels& kernels) : kernels_(&kernels) {}

  const Buffer<u32>& slots() const { return slots_; }
  void release() { slots_ = {}; }
  /// Makes room for this many rows in all.
  void reserve(const RowStore& store, u64 most_rows);
  /// Appends those of the tuples that the store does not have.
  void insert(RowStore& store, const AnyBuffer& tuples, u64 count);

 private:
  Kernels* kernels_;
  Buffer<u32> slots_;
};

}  // namespace lockstep::datalog
