// The accesses to a shared array that is stored in phases (`shared_layout.h`). All are in bounds.
#pragma once

#include "backends/cpu/lane_memory.h"

namespace lockstep::cpu {

class PhasedArray {
 public:
  PhasedArray(Ir& ir, LaneMemory& memory, u32 width, u32 phases, u32 length)
      : ir_(ir), memory_(memory), width_(width), phases_(phases), length_(length) {}

  Value load(const LaneAccess& access);
  void store(const LaneAccess& access, Value value);

 private:
  Value place_of(Value index);
  LaneAccess moved(const LaneAccess& access);

  Ir& ir_;
  LaneMemory& memory_;
  u32 width_;
  u32 phases_;
  u32 length_;
};

}  // namespace lockstep::cpu
