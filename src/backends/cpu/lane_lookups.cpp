#include "backends/cpu/lane_lookups.h"

#include <lockstep/ops.h>

#include <unordered_map>

#include "backends/cpu/lane_table.h"

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::Ir;
using codegen::Value;

// A few reads of one vector are left to LLVM, which may do them in registers.
constexpr u32 fewest_lookups = 8;

bool is_lookup(Value instruction) {
  return LLVMGetInstructionOpcode(instruction) == LLVMExtractElement &&
         LLVMIsConstant(LLVMGetOperand(instruction, 1)) == 0 &&
         Ir::lanes_of(LLVMGetOperand(instruction, 0)) >= fewest_lookups;
}

class LookupRewriter {
 public:
  explicit LookupRewriter(Ir& ir) : ir_(ir) {}

  void rewrite(Block block) {
    std::vector<Value> lookups = codegen::instructions_of(block);
    std::erase_if(lookups, [](Value instruction) { return !is_lookup(instruction); });
    std::unordered_map<Value, u32> counts;
    for (const Value lookup : lookups) ++counts[LLVMGetOperand(lookup, 0)];

    Value stored = nullptr;
    for (const Value lookup : lookups) {
      const Value vector = LLVMGetOperand(lookup, 0);
      if (counts[vector] < fewest_lookups) continue;
      const Value table = table_.in(ir_, LLVMGetBasicBlockParent(block));
      LLVMPositionBuilderBefore(ir_.builder(), lookup);
      // A vector of `i1` would be stored as bits.
      const bool is_mask = Ir::bits_of(vector) == 1;
      if (vector != stored) ir_.store(is_mask ? ir_.resize(vector, 8) : vector, table, 64);
      stored = vector;

      // An index out of range only makes the lookup's value undefined, and must not make the load fault.
      const Value index = ir_.resize(ir_.binary(LLVMAnd, LLVMGetOperand(lookup, 1), subgroup_size - 1), 64);
      const codegen::IrType element = is_mask ? ir_.integer(8) : LLVMTypeOf(lookup);
      const Value loaded = ir_.load(element, ir_.offset(table, element, index));
      LLVMReplaceAllUsesWith(lookup, is_mask ? ir_.resize(loaded, 1) : loaded);
      LLVMInstructionEraseFromParent(lookup);
    }
  }

 private:
  Ir& ir_;
  LaneTable table_;
};

}  // namespace

void load_looked_up_lanes(Ir& ir) {
  LookupRewriter rewriter(ir);
  for (const Block block : codegen::blocks_of_module(ir)) rewriter.rewrite(block);
}

}  // namespace lockstep::cpu
