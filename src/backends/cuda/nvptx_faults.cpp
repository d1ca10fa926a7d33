#include "backends/cuda/nvptx_faults.h"

namespace lockstep::cuda {
namespace {

using codegen::Ir;
using codegen::Value;

bool is_constant(Value value, double number) {
  LLVMBool is_inexact = 0;
  return LLVMIsAConstantFP(value) != nullptr && LLVMConstRealGetDouble(value, &is_inexact) == number;
}

// LLVM 19 converts a signed `i1` that is true to 1.0, not to -1.0.
Value spelled_out_conversion(Ir& ir, Value conversion) {
  const Value truth = LLVMGetOperand(conversion, 0);
  return Ir::bits_of(truth) == 1 ? ir.or_zero(truth, ir.real_like(conversion, -1)) : nullptr;
}

// `ptxas` takes any conversion of a choice between the bits 1 and 0 for that of an integer, even of a float.
Value truth_as_bits_of_a_float(Ir& ir, Value bitcast) {
  const Value bits = LLVMGetOperand(bitcast, 0);
  if (LLVMIsAZExtInst(bits) == nullptr || Ir::bits_of(LLVMGetOperand(bits, 0)) != 1) return nullptr;
  const bool is_wide = Ir::bits_of(bits) == 64;
  const Value shifted = ir.assembly(
      is_wide ? "selp.b64 $0, 2, 0, $1; shr.u64 $0, $0, 1;" : "selp.b32 $0, 2, 0, $1; shr.u32 $0, $0, 1;",
      is_wide ? "=l,b" : "=r,b", ir.integer(is_wide ? 64 : 32), {LLVMGetOperand(bits, 0)}, Ir::Effects::None);
  return ir.bitcast(ir.resize(shifted, Ir::bits_of(bits)), LLVMTypeOf(bitcast));
}

// LLVM 19 takes `select(x < 0, x, 0)` for a minimum, which gives -0 for -0. `ptxas` takes a minimum with 1
// and a maximum with 0 for its saturation, in either order, which gives 0 for a NaN. Neither recognises the
// same comparison when it is made with the neighbouring float, as in `x <= 0.99999994`.
Value compare_with_neighbour(Ir& ir, LLVMRealPredicate outcomes, Value value, Value limit) {
  // Each bit of a predicate is one outcome on which it holds.
  const bool holds_if_less = (outcomes & LLVMRealOLT) != 0;
  const bool holds_if_greater = (outcomes & LLVMRealOGT) != 0;
  const bool holds_if_equal = (outcomes & LLVMRealOEQ) != 0;
  const bool is_zero = is_constant(limit, 0);
  if (holds_if_less == holds_if_greater || !(is_zero || is_constant(limit, 1))) return nullptr;

  const u64 bits = is_zero ? 0 : LLVMConstIntGetZExtValue(ir.as_integer(limit));
  const u64 previous = is_zero ? (u64{1} << (Ir::bits_of(limit) - 1)) + 1 : bits - 1;
  const u64 neighbour = holds_if_less != holds_if_equal ? previous : bits + 1;
  return ir.compare(static_cast<LLVMRealPredicate>(outcomes ^ LLVMRealOEQ), value,
                    ir.constant_like(limit, neighbour));
}

Value minimum_with_one(Ir& ir, Value call) {
  const Value callee = LLVMGetCalledValue(call);
  if (LLVMIsAInlineAsm(callee) == nullptr) return nullptr;
  std::size_t length = 0;
  const char* text = LLVMGetInlineAsmAsmString(callee, &length);
  if (!std::string_view(text, length).starts_with("min.f")) return nullptr;
  for (const u32 side : {0, 1}) {
    const Value limit = LLVMGetOperand(call, side);
    const Value value = LLVMGetOperand(call, 1 - side);
    if (is_constant(limit, 1))
      return ir.select(compare_with_neighbour(ir, LLVMRealOLT, value, limit), value, limit);
  }
  return nullptr;
}

/// Null if the instruction is safe as it is.
Value safe_form(Ir& ir, Value instruction) {
  LLVMPositionBuilderBefore(ir.builder(), instruction);
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMSIToFP) return spelled_out_conversion(ir, instruction);
  if (opcode == LLVMBitCast) return truth_as_bits_of_a_float(ir, instruction);
  if (opcode == LLVMCall) return minimum_with_one(ir, instruction);
  if (opcode != LLVMFCmp) return nullptr;
  return compare_with_neighbour(ir, LLVMGetFCmpPredicate(instruction), LLVMGetOperand(instruction, 0),
                                LLVMGetOperand(instruction, 1));
}

}  // namespace

void avoid_nvptx_faults(Ir& ir) {
  for (codegen::Block block = LLVMGetFirstBasicBlock(ir.function()); block != nullptr;
       block = LLVMGetNextBasicBlock(block)) {
    for (const Value instruction : codegen::instructions_of(block)) {
      const Value replacement = safe_form(ir, instruction);
      if (replacement == nullptr) continue;
      LLVMReplaceAllUsesWith(instruction, replacement);
      LLVMInstructionEraseFromParent(instruction);
    }
  }
}

}  // namespace lockstep::cuda
