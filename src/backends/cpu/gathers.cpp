#include "backends/cpu/gathers.h"

#include <lockstep/ops.h>

#include <string_view>

#include "backends/cpu/lane_table.h"

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::Ir;
using codegen::IrType;
using codegen::Value;

bool is_gather(Value instruction) {
  if (LLVMGetInstructionOpcode(instruction) != LLVMCall) return false;
  std::size_t length = 0;
  const char* name = LLVMGetValueName2(LLVMGetCalledValue(instruction), &length);
  return std::string_view(name, length).starts_with("llvm.masked.gather.");
}

class GatherRewriter {
 public:
  explicit GatherRewriter(Ir& ir) : ir_(ir) {}

  /// `LaneMemory` writes gathers without a mask, at one base and a vector of 32-bit indices.
  void rewrite(Value gather) {
    const Value addresses = LLVMGetOperand(gather, 0);
    if (LLVMIsAGetElementPtrInst(addresses) == nullptr || LLVMGetNumOperands(addresses) != 2) return;
    const Value base = LLVMGetOperand(addresses, 0);
    const Value offsets = LLVMGetOperand(addresses, 1);
    const bool is_signed = LLVMIsASExtInst(offsets) != nullptr;
    const u32 lanes = Ir::lanes_of(gather);
    if (Ir::lanes_of(base) != 0 || Ir::lanes_of(offsets) != lanes || lanes > subgroup_size ||
        LLVMIsConstant(offsets) != 0)
      return;
    const Value indices =
        is_signed || LLVMIsAZExtInst(offsets) != nullptr ? LLVMGetOperand(offsets, 0) : offsets;
    if (Ir::bits_of(indices) % 8 != 0) return;

    const Value function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(gather));
    const Value table = table_.in(ir_, function);
    LLVMPositionBuilderBefore(ir_.builder(), gather);
    ir_.store(indices, table, 64);
    const IrType index_type = LLVMGetElementType(LLVMTypeOf(indices));
    Value result = LLVMGetPoison(LLVMTypeOf(gather));
    for (u32 lane = 0; lane < lanes; ++lane) {
      // The code generator would turn a plain load back into an extraction.
      const Value index = ir_.load(index_type, ir_.offset(table, index_type, ir_.wide(lane)));
      LLVMSetVolatile(index, 1);
      const Value address =
          ir_.offset(base, LLVMGetGEPSourceElementType(addresses), ir_.resize(index, 64, is_signed));
      const Value item = ir_.load(LLVMGetElementType(LLVMTypeOf(gather)), address, 1);
      result = LLVMBuildInsertElement(ir_.builder(), result, item, ir_.word(lane), "");
    }
    LLVMReplaceAllUsesWith(gather, result);
    LLVMInstructionEraseFromParent(gather);
  }

 private:
  Ir& ir_;
  LaneTable table_;
};

}  // namespace

void load_gathered_lanes(Ir& ir, VectorUnit unit) {
  GatherRewriter rewriter(ir);
  for (const Block block : codegen::blocks_of_module(ir)) {
    for (const Value instruction : codegen::instructions_of(block)) {
      // AVX-512 gathers whole words well.
      if (is_gather(instruction) && (!unit.has_masks || Ir::bits_of(instruction) < 32))
        rewriter.rewrite(instruction);
    }
  }
}

}  // namespace lockstep::cpu
