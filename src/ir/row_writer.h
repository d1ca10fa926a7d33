// Short notation for the code that writes rows on behalf of both the parser and the builder.
#pragma once

#include "ir/counting.h"

namespace lockstep {

struct TypedRow {
  Type type;
  RowId id;
};

/// Name each row in a statement of its own, since C++ leaves the order of arguments open. Constants may come
/// in any order.
class RowWriter {
 public:
  explicit RowWriter(const AddRow& add) : add_(add) {}

  RowId operator()(Op op, Type result, RowId a = no_row, RowId b = no_row, RowId c = no_row) const {
    return add_({op, result, {a, b, c}});
  }
  /// An op whose immediate is a symbol or an axis.
  RowId on(u64 immediate, Op op, Type result, RowId a = no_row, RowId b = no_row) const {
    return add_({op, result, {a, b, no_row}, immediate});
  }
  RowId constant(Type type, u64 bits) const { return on(bits, Op::Const, type); }
  RowId converted(RowId value, Type from, Type to) const {
    return from == to ? value : (*this)(Op::Convert, to, value);
  }

 private:
  const AddRow& add_;
};

}  // namespace lockstep
