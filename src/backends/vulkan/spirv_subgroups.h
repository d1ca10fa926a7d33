// Subgroups of 32 lanes, on hardware of any width.
//
// Where the hardware's subgroups are not those, lanes talk through shared memory, at one barrier for each
// exchange. Every thread of the block must then reach every op; otherwise, every lane of the subgroup.
#pragma once

#include "backends/vulkan/spirv_memory.h"

namespace lockstep::vulkan {

class Subgroups {
 public:
  struct Block {
    Id thread;
    u32 threads;
    bool is_native;
  };

  /// Adds and zeroes the shared memory that the program's ops need. A barrier must follow if there is any.
  Subgroups(Module& module, Arithmetic& arithmetic, Accesses& accesses, const Block& block,
            const ProgramData& program);

  /// The thread's number in its block, such that subgroups are consecutive.
  static Id native_thread(Module& module);

  /// `type` is the T of the op table.
  Id emit(const Row& row, Type type, Id operand, Id source_lane);

 private:
  /// Shared memory in rows that take turns, so that none is written while a slower thread still reads it.
  struct Rotation {
    Array array;
    u32 rows = 0;
    u32 row_length = 0;
    Id start = 0;  ///< A variable: where the current row starts.
  };

  Rotation add_rotation(u32 rows, u32 row_length);
  /// Gives the start of the current row and of the next, which then becomes the current one.
  std::pair<Id, Id> rotate(const Rotation& rotation);
  Id tally(Op atomic, Id value, Id slot);
  Id own_slot();

  Id exchange(Id value, Id lane);
  Id ballot(Id condition);
  Id reduce(Op op, Type type, Id value);
  Id reduce_words(Op op, Type type, Id value);
  Id sum_of_lower_lanes(Type type, Id value);
  Id native(spv::Op code, Id type, Words operands);

  Module& m_;
  Arithmetic& arithmetic_;
  Accesses& accesses_;
  Block block_;
  Id lane_;
  Rotation tallies_;  ///< A word for each subgroup.
  Rotation letters_;  ///< A word for each thread.
};

}  // namespace lockstep::vulkan
