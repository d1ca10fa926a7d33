#include "backends/cpu/wide_masks.h"

#include <unordered_map>

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::Ir;
using codegen::Value;

bool is_mask(Value value) {
  const codegen::IrType type = LLVMTypeOf(value);
  if (LLVMGetTypeKind(type) != LLVMVectorTypeKind) return false;
  const codegen::IrType lane = LLVMGetElementType(type);
  return LLVMGetTypeKind(lane) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(lane) == 1;
}

// Whether it makes a mask of masks, lane by lane.
bool is_logic(Value instruction) {
  const LLVMOpcode op = LLVMGetInstructionOpcode(instruction);
  return is_mask(instruction) &&
         (op == LLVMAnd || op == LLVMOr || op == LLVMXor || op == LLVMSelect || op == LLVMPHI);
}

class MaskWidener {
 public:
  explicit MaskWidener(Ir& ir) : ir_(ir) {}

  void run(Value function) {
    std::vector<Value> all;
    for (Block block = LLVMGetFirstBasicBlock(function); block != nullptr;
         block = LLVMGetNextBasicBlock(block)) {
      const std::vector<Value> more = codegen::instructions_of(block);
      all.insert(all.end(), more.begin(), more.end());
    }
    // A block may stand before one whose values it uses, so each twin starts as a stand-in.
    for (const Value instruction : all) {
      if (is_mask(instruction)) twins_[instruction] = first_twin(instruction);
    }
    for (const Value instruction : all)
      is_logic(instruction) ? finish_twin(instruction) : use_twins(instruction);
  }

 private:
  Value first_twin(Value mask) {
    const bool is_phi = LLVMIsAPHINode(mask) != nullptr;
    LLVMPositionBuilderBefore(ir_.builder(), is_phi ? mask : LLVMGetNextInstruction(mask));
    if (is_phi) return LLVMBuildPhi(ir_.builder(), Ir::like(mask, ir_.integer(32)), "");
    const Value source = LLVMGetOperand(mask, 0);
    const bool is_splat =
        LLVMIsAShuffleVectorInst(mask) != nullptr && LLVMIsAInsertElementInst(source) != nullptr &&
        LLVMIsUndef(LLVMGetOperand(source, 0)) != 0 && LLVMIsUndef(LLVMGetOperand(mask, 1)) != 0;
    if (is_splat) return ir_.splat(ir_.resize(LLVMGetOperand(source, 1), 32, true), Ir::lanes_of(mask));
    return ir_.resize(mask, 32, true);
  }

  Value twin_of(Value mask) {
    return LLVMIsConstant(mask) != 0 ? ir_.resize(mask, 32, true) : twins_.at(mask);
  }

  void finish_twin(Value mask) {
    const LLVMOpcode op = LLVMGetInstructionOpcode(mask);
    Value& twin = twins_.at(mask);
    const auto operand = [&](u32 i) { return twin_of(LLVMGetOperand(mask, i)); };
    if (op == LLVMPHI) {
      for (u32 i = 0; i < LLVMCountIncoming(mask); ++i) {
        Block from = LLVMGetIncomingBlock(mask, i);
        LLVMPositionBuilderBefore(ir_.builder(), LLVMGetBasicBlockTerminator(from));
        Value value = operand(i);
        LLVMAddIncoming(twin, &value, &from, 1);
      }
      return;
    }
    LLVMPositionBuilderBefore(ir_.builder(), mask);
    const Value condition = LLVMGetOperand(mask, 0);
    const Value result = op != LLVMSelect ? ir_.binary(op, operand(0), operand(1))
                                          : ir_.select(is_mask(condition) ? narrow(condition) : condition,
                                                       operand(1), operand(2));
    LLVMReplaceAllUsesWith(twin, result);
    twin = result;
  }

  Value narrow(Value mask) { return ir_.compare(LLVMIntSLT, twin_of(mask), u64{0}); }

  void use_twins(Value user) {
    for (int i = 0; i < LLVMGetNumOperands(user); ++i) {
      const Value mask = LLVMGetOperand(user, i);
      if (!twins_.contains(mask)) continue;
      if (!is_logic(mask) && LLVMGetInstructionParent(mask) == LLVMGetInstructionParent(user)) continue;
      LLVMPositionBuilderBefore(ir_.builder(), user);
      LLVMSetOperand(user, i, narrow(mask));
    }
  }

  Ir& ir_;
  std::unordered_map<Value, Value> twins_;
};

}  // namespace

void widen_masks(Ir& ir) {
  for (Value function = LLVMGetFirstFunction(ir.module()); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    MaskWidener(ir).run(function);
  }
}

}  // namespace lockstep::cpu
