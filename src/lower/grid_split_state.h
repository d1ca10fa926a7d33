// The rows with which a split program saves and restores its state.
#pragma once

#include "lower/grid_split_plan.h"

namespace lockstep::lower {

class SplitState {
 public:
  /// Adds the two parameters to `out`, which has no rows yet, and the rows that start every launch.
  SplitState(const SplitPlan& plan, ProgramData& out);

  /// The number of the barrier to resume at, or 0 to run from the start.
  RowId resumed_barrier() const { return resumed_barrier_; }

  /// Any value with the shape of this source row, so that merging with it weakens no proof of uniformity.
  RowId placeholder(RowId source);
  /// The value that a source row had when it was saved, again with its shape.
  RowId restore(RowId source);
  void save(RowId source, RowId value);

  /// Saves the arrays that are live at this source row, and notes that the workgroup has stopped there.
  void stop_at(RowId barrier);
  void resume_at(RowId barrier);
  void note_return();

 private:
  using Words = std::array<RowId, 2>;

  /// Word `i` of element `e` lies at `first + (e * words + i) * step`.
  struct Place {
    RowId first;
    RowId step;
  };

  void locate_invocation();
  void begin_launch();

  RowId word(u32 value) { return out_.append_constant(Type::U32, value); }
  RowId multiply_add(RowId a, RowId b, RowId c) {
    return out_.append(Op::Add, {out_.append(Op::Mul, {a, b}), c});
  }
  RowId private_index(u32 number) { return multiply_add(word(number), invocations_, column_start_); }
  RowId shared_index(u32 number) { return out_.append(Op::Add, {record_start_, word(number)}); }
  RowId load(RowId index) { return out_.append(Op::Load, {index}, state_); }
  void store(RowId index, RowId value) { out_.append(Op::Store, {index, value}, state_); }
  /// Of a value that the whole workgroup has.
  void store_once(RowId index, RowId value);
  void return_if(RowId condition);

  RowId stride_term(RowId source);
  Words encode(RowId value);
  RowId decode(Type type, Words words);

  enum class Direction : u8 { Save, Restore };
  void move_element(Direction direction, SymbolId symbol, Place place, RowId element);
  void move_array(Direction direction, SymbolId array, Place place, RowId first, RowId step);
  void move_private(Direction direction, RowId barrier);
  void save_shared(RowId barrier);

  const SplitPlan& plan_;
  ProgramData& out_;
  SymbolId state_;
  RowId launch_ = no_row;
  RowId invocations_ = no_row;
  RowId local_id_ = no_row;
  RowId column_start_ = no_row;
  RowId record_start_ = no_row;
  RowId resumed_barrier_ = no_row;
  std::vector<RowId> record_;  // The words of the workgroup's values, as the launch found them.
};

}  // namespace lockstep::lower
