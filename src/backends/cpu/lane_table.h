// Room on the stack for one vector, so that its lanes can be loaded one by one.
#pragma once

#include <lockstep/ops.h>

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

class LaneTable {
 public:
  /// All of a function's uses share one. This may move the builder.
  codegen::Value in(codegen::Ir& ir, codegen::Value function) {
    if (function == function_) return table_;
    function_ = function;
    LLVMPositionBuilderBefore(ir.builder(), LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    table_ = LLVMBuildAlloca(ir.builder(), LLVMArrayType2(ir.integer(64), subgroup_size), "");
    LLVMSetAlignment(table_, 64);
    return table_;
  }

 private:
  codegen::Value function_ = nullptr;
  codegen::Value table_ = nullptr;
};

}  // namespace lockstep::cpu
