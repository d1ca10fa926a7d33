// The accesses of invocations that run side by side. Each takes the cheapest form that its index allows: one
// scalar, one vector, a gather, or lane by lane.
#pragma once

#include "backends/cpu/frame.h"

namespace lockstep::cpu {

/// Loading the whole stretch and picking from it beats a gather while it takes this few vectors.
inline constexpr u64 most_vectors_of_a_strided_load = 4;

struct LaneAccess {
  Array array;
  Value index;           ///< A vector, or lane 0's.
  u64 stride = 0;        ///< From lane to lane, if `index` is lane 0's.
  Value mask = nullptr;  ///< Null: all lanes. Some lane is active.
  bool is_in_bounds = false;
  bool may_alternate = false;  ///< The mask may well have every other lane, as on a chequerboard.

  bool is_uniform() const { return Ir::lanes_of(index) == 0 && stride == 0; }
  bool is_consecutive() const { return Ir::lanes_of(index) == 0 && stride == 1; }
};

/// A scalar stands for the same value in all lanes, as an operand and as a result.
class LaneMemory {
 public:
  LaneMemory(Ir& ir, Frame& frame, u32 width) : ir_(ir), frame_(frame), width_(width) {}

  Value load(const LaneAccess& access);
  Value load_wide(const LaneAccess& access, Type result);
  /// The words at `index` and at the next, in all lanes.
  std::array<Value, 2> load_pair(const Array& array, Value indices);
  void store(const LaneAccess& access, Value value);
  /// Stores the vectors to adjacent elements, from the access's index on.
  void store_parts(const LaneAccess& access, std::span<const Value> parts);
  Value atomic(const LaneAccess& access, Op op, Value a, Value b, bool is_result_used);
  /// The access is to a `SumQueue`.
  void enqueue(const LaneAccess& access, Value addends);
  /// Asks for the lines that the next workgroups along the row will reach.
  void prefetch_stream(const LaneAccess& access, bool is_for_writing);

  /// As a vector, unless the width is 1.
  Value spread(Value value, u64 stride = 0);
  /// The active lanes whose index is in bounds. Null: all lanes.
  Value active_in_bounds(const LaneAccess& access);

 private:
  using LaneBody = std::function<Value(Value index, Value a, Value b)>;

  Value read(const LaneAccess& access, codegen::IrType item);
  Value read_strided(const LaneAccess& access, codegen::IrType item, u32 elements);
  Value gather(const LaneAccess& access, codegen::IrType item);
  void store_consecutive(const LaneAccess& access, Value elements);
  void store_masked(const LaneAccess& access, Value elements, Value address);
  void scatter(const LaneAccess& access, Value value);
  Value interleaved(const Array& array, std::span<const Value> parts);
  void scatter_items(const LaneAccess& access, Value items, Value lanes);
  void for_each_bit(Value bits, const std::function<void(Value lane)>& body);
  Value atomic_on_one_element(const LaneAccess& access, Op op, Value a, bool is_result_used);
  void prefetch_for_writing(const LaneAccess& access);
  Value with_or_without_lock(const Array& array, const std::function<Value(bool is_locked)>& body);
  Value for_each_lane(const LaneAccess& access, Value a, Value b, bool has_result, const LaneBody& body);

  Value spans_inside(const LaneAccess& access, u64 elements);
  Value first_address(const LaneAccess& access);
  void call_at_edge(Value function, const LaneAccess& access, codegen::IrType item);
  Value read_at_edge(const LaneAccess& access, codegen::IrType item);

  Ir& ir_;
  Frame& frame_;
  u32 width_;
};

}  // namespace lockstep::cpu
