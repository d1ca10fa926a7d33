// A program as the interpreter reads it: the same rows in the same order, with the look-ups done once.
#pragma once

#include "ir/evaluate.h"
#include "ir/program_data.h"

namespace lockstep::reference {

/// One row. Values and variables live in registers, which hold one `u64` for each lane.
struct Instruction {
  Op op = Op::Return;
  Type type = Type::Void;         ///< Of the result.
  u32 result = 0;                 ///< `Declare` and `Set` have their variable here.
  std::array<u32, 3> operands{};  ///< `Get` has its variable first.
  u64 immediate = 0;
  LaneFunction function = nullptr;  ///< The arithmetic that the op does, combines with, or counts by.
  RowId opener = no_row;            ///< For an `End`, the row that it closes.
  RowId block_end = no_row;         ///< The `Else` or `End` of the block that the next row is in.
};

struct Code {
  /// The program must be valid.
  explicit Code(const Program& source);

  Program program;
  std::vector<Instruction> instructions;  ///< One for each row, and a last `Return`.
  u32 registers = 1;
  std::vector<u32> array_offsets;  ///< By symbol: among a workgroup's shared bytes, or a lane's local ones.
  u32 shared_bytes = 0;
  u32 local_bytes = 0;
  std::array<std::vector<u32>, 3> local_ids;  ///< `lid`, by axis and by place in the workgroup.
  bool has_subgroup_ops = false;
};

}  // namespace lockstep::reference
