#include "backends/cpu/arm64_faults.h"

namespace lockstep::cpu {
namespace {

using codegen::Ir;
using codegen::Value;

// The code generator matches no pattern across this, and emits no instruction for it.
Value fenced(Ir& ir, Value value) { return ir.intrinsic("arithmetic.fence", {value}); }

// LLVM 19 converts a vector of 64-bit integers to `f32` by way of `f64`, which rounds twice.
void convert_lane_by_lane(Ir& ir, Value conversion) {
  const Value integers = LLVMGetOperand(conversion, 0);
  const u32 lanes = Ir::lanes_of(conversion);
  if (lanes == 0 || Ir::bits_of(integers) <= 32 || Ir::bits_of(conversion) == 64) return;
  LLVMPositionBuilderBefore(ir.builder(), conversion);
  Value floats = LLVMGetPoison(LLVMTypeOf(conversion));
  for (u32 lane = 0; lane < lanes; ++lane) {
    const Value converted = ir.cast(LLVMGetInstructionOpcode(conversion), ir.lane(integers, ir.word(lane)),
                                    LLVMGetElementType(LLVMTypeOf(conversion)));
    floats = LLVMBuildInsertElement(ir.builder(), floats, converted, ir.word(lane), "");
  }
  LLVMReplaceAllUsesWith(conversion, floats);
  LLVMInstructionEraseFromParent(conversion);
}

// LLVM 19 takes `select(x < c, x, c)` for `fminnm`, even if the arms are converted. That instruction puts -0
// below 0, and passes a signalling NaN on.
void hide_extreme(Ir& ir, Value select) {
  const Value test = LLVMGetOperand(select, 0);
  if (LLVMIsAFCmpInst(test) == nullptr) return;
  for (const u32 side : {0, 1}) {
    const Value compared = LLVMGetOperand(test, side);
    const auto is_chosen_by = [&](u32 operand) {
      const Value arm = LLVMGetOperand(select, operand);
      return arm == compared || (LLVMIsACastInst(arm) != nullptr && LLVMGetOperand(arm, 0) == compared);
    };
    const bool tests_for_nan =
        LLVMGetFCmpPredicate(test) == LLVMRealUNO || LLVMGetFCmpPredicate(test) == LLVMRealORD;
    if (tests_for_nan || LLVMIsConstant(compared) != 0 || !(is_chosen_by(1) || is_chosen_by(2))) continue;
    LLVMPositionBuilderBefore(ir.builder(), test);
    LLVMSetOperand(test, side, fenced(ir, compared));
  }
}

// LLVM 19 takes the scalar `-fma(a, b, c)` for `fnmadd`. That negates the terms and not their sum, so it
// gives 0 for -0 where they cancel.
void hide_fused_sum(Ir& ir, Value call) {
  std::size_t length = 0;
  const char* name = LLVMGetValueName2(LLVMGetCalledValue(call), &length);
  if (!std::string_view(name, length).starts_with("llvm.fma.f")) return;
  LLVMPositionBuilderBefore(ir.builder(), LLVMGetNextInstruction(call));
  const Value fence = fenced(ir, call);
  LLVMReplaceAllUsesWith(call, fence);
  LLVMSetOperand(fence, 0, call);
}

}  // namespace

void avoid_arm64_faults(Ir& ir) {
  for (const codegen::Block block : codegen::blocks_of_module(ir)) {
    for (const Value instruction : codegen::instructions_of(block)) {
      const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
      if (opcode == LLVMSIToFP || opcode == LLVMUIToFP) convert_lane_by_lane(ir, instruction);
      if (opcode == LLVMSelect) hide_extreme(ir, instruction);
      if (opcode == LLVMCall) hide_fused_sum(ir, instruction);
    }
  }
}

}  // namespace lockstep::cpu
