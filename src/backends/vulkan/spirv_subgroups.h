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
  /// Shared memory in two rows that take turns, so that none is written while a slower thread still reads it.
  struct Turns {
    Array array;
    u32 length = 0;  ///< Of one.
    Id start = 0;    ///< A variable: where the row starts whose turn it is.
  };

  /// Counters that are never cleared: each thread remembers what its own last held.
  struct Counters {
    Turns rows;
    Id slot = 0;
    Id in_this_row = 0;  ///< A variable, as is the next.
    Id in_other_row = 0;
  };

  Id zeroed_variable();
  Turns add_rows(u32 length);
  Counters add_counters(u32 count, Id slot);
  /// Gives the start of the row whose turn it is.
  Id take_turn(const Turns& rows);
  Id tally(const Counters& counters, Id value);
  /// Calls `step` with the value so far and 0 to 4, and gives its last result.
  Id in_five_steps(Id value, const std::function<Id(Id, Id)>& step);

  Id exchange(Id value, Id lane);
  Id ballot(Id condition);
  Id reduce(Op reduction, Type type, Id value);
  Id sum_of_lower_lanes(Type type, Id value);
  Id native(spv::Op code, Id type, Words operands);

  Module& m_;
  Arithmetic& arithmetic_;
  Accesses& accesses_;
  Block block_;
  Id lane_;
  Counters votes_;  ///< One for the block.
  Counters sums_;   ///< One for each subgroup.
  Turns letters_;   ///< A word for each thread.
};

}  // namespace lockstep::vulkan
