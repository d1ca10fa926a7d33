// Local arrays of invocations that run side by side. Their elements are interleaved, so an index that all
// lanes share reaches one vector, and an array with constant indices becomes registers.
#pragma once

#include "backends/cpu/lane_memory.h"

namespace lockstep::cpu {

class LocalArrayLanes {
 public:
  LocalArrayLanes(Ir& ir, LaneMemory& memory, u32 width, const Frame::LocalArray& local)
      : ir_(ir), memory_(memory), width_(width), array_(local.array), pitch_(local.pitch) {}

  void zero(u32 length);
  Value load(const LaneAccess& access);
  Value load_wide(const LaneAccess& access, Type result);
  void store(const LaneAccess& access, Value value);

 private:
  codegen::IrType row_type() const;
  Value row_address(Value index, Value is_inside);
  LaneAccess flattened(const LaneAccess& access);

  Ir& ir_;
  LaneMemory& memory_;
  u32 width_;
  Array array_;
  u32 pitch_;
};

}  // namespace lockstep::cpu
