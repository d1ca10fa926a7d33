// The variables and control flow of a program in SSA form, as SPIR-V.
//
// SPIR-V bounds how deep branches nest, and drivers have lower bounds of their own, but a chain of `else if`
// may have any length. So from some depth on an arm is no branch, and its condition guards its effects.
#pragma once

#include "backends/vulkan/spirv_module.h"
#include "ir/structure.h"

namespace lockstep::vulkan {

class RowEmitter {
 public:
  RowEmitter(Module& target, const ProgramData& source);
  RowEmitter(const RowEmitter&) = delete;
  RowEmitter& operator=(const RowEmitter&) = delete;
  virtual ~RowEmitter() = default;

  /// With `has_one_exit`, invocations that return go on to whatever is emitted next.
  void emit_rows(bool has_one_exit = false);

 protected:
  /// Any source but a constant, and arithmetic.
  virtual Id compute(const Row& row) = 0;
  /// Accesses, subgroup ops, traps and barriers, for the invocations for which `condition` holds.
  virtual Id perform(RowId id, const Row& row, Id condition) = 0;

  /// 0 if the row has no such operand.
  Id operand(const Row& row, std::size_t i) const {
    return i < row.operand_count() ? values[row.operands[i]] : 0;
  }

  Module& module;
  const ProgramData& program;
  std::vector<Id> values;
  Id skips_loops = 0;  ///< If set, the invocations for which it holds enter no loop.
  /// lavapipe 22.3 goes on computing for lanes that have left a loop, and protects only the values of phis.
  /// With this, each loop gets an exit that nobody takes, so that every value that leaves the loop needs a
  /// phi.
  bool adds_loop_exits = false;

 private:
  struct OpenRange {
    RowId opener;
    Id outer_arm;
    Id condition = 0;  ///< Only for an `If` that is no branch.
  };

  Id emit(RowId id, const Row& row);
  Id variable(const Row& row);
  void open_if(RowId id, Id condition);
  void open_else();
  void open_loop(RowId id);
  void close(RowId id);
  void jump(Op op);

  RowCounter returns_;
  std::vector<u32> exits_;  ///< For each loop.
  std::vector<Id> variables_;
  std::vector<OpenRange> open_;
  Id arm_ = 0;       ///< Whether the arms that are no branches are taken.
  Id returned_ = 0;  ///< A variable, if there is one exit.
  u32 branches_ = 0;
};

}  // namespace lockstep::vulkan
