// What the regions of one generated function share: the arguments, the workgroup's ids, and its memory.
#pragma once

#include "backends/cpu/fuel.h"
#include "backends/cpu/processor.h"
#include "backends/llvm/memory.h"
#include "lower/regions.h"

namespace lockstep::cpu {

using codegen::Array;
using codegen::Ir;
using codegen::Value;

/// Shared arrays have this many spare elements at both ends, so that inactive lanes may lie outside them.
inline constexpr u32 array_margin = subgroup_size;

class Frame {
 public:
  /// Opens the function, whose type is `Entry`.
  Frame(Ir& ir, const lower::Skeleton& skeleton, const std::vector<std::optional<Op>>& accumulators,
        const codegen::Processor& processor);

  /// Of a buffer, a shared array or a table, by the skeleton's numbering.
  const Array& array(SymbolId symbol) const { return arrays_[symbol]; }

  /// A local array's elements lie `pitch` apart, with those of neighbouring invocations between them.
  struct LocalArray {
    Array array;
    u32 pitch;
  };
  /// For the `width` invocations from `first` on.
  LocalArray local_array(SymbolId id, u32 width, Value first);

  Value read_scalar(SymbolId id);
  void write_scalar(SymbolId id, Value value);
  void zero_shared_arrays();
  void report_trap(u32 number);

  /// Stack memory for one vector, to take it apart or put it together. `which` is below 4.
  Value lane_buffer(u32 which) const { return lane_buffers_.at(which); }
  /// The same for the vectors of a group of stores.
  Value item_buffer();
  /// Workspace that every nest of loops may use in turn. Each `which` is always asked for with one size.
  Value room_of_a_loop_nest(u32 which, u64 bytes);

  /// Whether the workgroup stops at grid barriers, and keeps all its state in the workspace.
  bool is_resumable() const { return is_resumable_; }
  Fuel& fuel() { return *fuel_; }
  Value workspace() const { return ir_.parameter(1); }
  u64 workspace_bytes() const { return workspace_bytes_; }

  const VectorUnit unit;
  std::array<Value, 3> group_counts{};
  std::array<Value, 3> group_ids{};
  std::vector<u32> phases;  ///< For each symbol: see `shared_layout.h`.
  Value load_at_edge;
  Value store_at_edge;

 private:
  Value header_field(codegen::IrType type, u64 offset);
  void bind_parameter(SymbolId id, bool is_accumulator);
  Value reserve(u64 bytes, u64 margin = 0);

  Ir& ir_;
  const lower::Skeleton& skeleton_;
  bool is_resumable_;
  u64 workspace_bytes_ = 0;
  u64 stack_bytes_ = 0;
  Value trap_;
  std::optional<Fuel> fuel_;  // Made once the function is open.
  std::vector<Array> arrays_;
  std::vector<Value> scalars_;  // A parameter's value, or the address of a workgroup's.
  std::array<Value, 4> lane_buffers_{};
  std::vector<u64> nest_offsets_;
  Value item_buffer_ = nullptr;  // Made at its first use.
};

}  // namespace lockstep::cpu
