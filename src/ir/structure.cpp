#include "ir/structure.h"

namespace lockstep {

Structure::Structure(const Rows& rows)
    : parent_(rows.size(), no_row),
      loop_(rows.size(), no_row),
      end_(rows.size(), no_row),
      else_(rows.size(), no_row) {
  RowId open = no_row;
  RowId loop = no_row;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op op = rows.ops[id];
    parent_[id] = open;
    if (op == Op::Else) else_[open] = id;
    if (op == Op::End) {
      end_[open] = id;
      loop = loop_[open];
      open = parent_[open];
    }
    loop_[id] = loop;
    if (opens_range(op)) open = id;
    if (is_loop(op)) loop = id;
  }
}

}  // namespace lockstep
