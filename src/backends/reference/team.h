// Up to 32 consecutive invocations of a workgroup, which run each row together. A mask says which lanes are
// at the row; the others are parked where they will rejoin.
#pragma once

#include "backends/reference/interpreter.h"

namespace lockstep::reference {

class DeferredWrites;

/// What the teams of a workgroup have in common.
struct GroupState {
  u64 number = 0;
  Extent id;
  std::vector<std::byte> shared;
};

/// A buffer or array. Each lane has its own local arrays, `lane_stride` bytes apart.
struct Array {
  std::byte* data;
  u64 length;
  Type element;
  u32 lane_stride = 0;
};

class Team {
 public:
  enum class State : u8 { Running, AtBarrier, AtGridBarrier, Ended };

  /// The invocations from place `first` of a workgroup. The team keeps the references.
  Team(const Job& job, GroupState& group, DeferredWrites& deferred, Observer* observer, u32 first, u32 size);

  /// Goes back to the first row, for another workgroup.
  void restart();
  /// Goes on, past a barrier if it is at one, until the next or the end, but for at most `steps` steps.
  /// Returns the steps taken. Lanes access memory in ascending order, unless `descending`.
  u64 run(u64 steps, bool descending);

  State state() const { return state_; }
  /// Of the loop that the team is in, or else of the kernel.
  SourcePosition position() const;

 private:
  /// The lanes that wait for the end of a loop, and for the end of its pass.
  struct Loop {
    RowId opener;
    LaneMask left = 0;
    LaneMask continued = 0;
  };

  void execute(const Instruction& row);
  void read_source(const Instruction& row);
  void access_memory(const Instruction& row);
  template <class Bits>
  void access_elements(const Instruction& row, Array array);
  void accumulate(const Instruction& row);
  void append(const Instruction& row);
  void exchange_in_subgroup(const Instruction& row);
  void steer(const Instruction& row);
  void end_pass(RowId opener);
  void leave_at_bound(const Instruction& loop);
  void report_barrier() const;

  u64* lanes_of(u32 reg) { return &registers_[std::size_t{reg} * size_]; }
  Array array_of(SymbolId id);
  LaneMask where_true(const u64* values) const;

  const Job& job_;
  GroupState& group_;
  DeferredWrites& deferred_;
  Observer* observer_;
  u32 first_;
  u32 size_;
  std::vector<u64> registers_;
  std::vector<std::byte> locals_;

  State state_ = State::Ended;
  RowId next_ = 0;
  LaneMask active_ = 0;
  std::vector<LaneMask> other_arms_;  // For each open `if`, the lanes that are not in the running arm.
  std::vector<Loop> loops_;
  bool descending_ = false;
};

}  // namespace lockstep::reference
