// Keeps the vectors that an inner loop gathers, if each iteration of an outer loop would gather the same
// again: the coordinates of an invocation's point while it is held against every centre, say, or the letters
// of its word.
#pragma once

#include <map>

#include "backends/cpu/frame.h"

namespace lockstep::cpu {

class RepeatedGathers {
 public:
  RepeatedGathers(Ir& ir, Frame& frame, const lower::Predicated& code, u32 width);

  /// Call it before each loop.
  void forget_those_of(RowId loop);

  /// The counter on which alone this load's index depends within the outer loop, or `no_row` for any other
  /// load.
  RowId counter_of(RowId load) const;
  /// Gives the vector that was kept for this value of the counter, or else keeps what `gather` gives. That
  /// must load all lanes, since a later iteration may have more of them active.
  Value recall_or(RowId load, Value counter, const std::function<Value()>& gather);

 private:
  struct Memo {
    RowId counter;
    codegen::IrType type;
    Value vectors;
    Value is_kept;  ///< A bit for each of them.
  };

  Ir& ir_;
  std::map<RowId, Memo> memos_;
  std::map<RowId, std::vector<Value>> flags_of_loop_;
};

}  // namespace lockstep::cpu
