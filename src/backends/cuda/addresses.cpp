#include "backends/cuda/addresses.h"

#include <llvm-c/Target.h>

#include <algorithm>
#include <unordered_map>

#include "backends/cuda/ptx.h"
#include "backends/cuda/ptx_barriers.h"

namespace lockstep::cuda {
namespace {

using codegen::Ir;
using codegen::Value;

constexpr const char* marker_name = "lockstep.short_index";
constexpr u32 deepest_search = 24;
constexpr u32 most_splits = 4;  // Of one address.
constexpr u32 largest_split_constant = (u32{1} << 31) - longest_short_buffer;

/// Modulo 2^32.
struct Split {
  Value rest;  ///< Null for 0.
  u32 constant;
};

class Splitter {
 public:
  explicit Splitter(Ir& ir) : ir_(ir) {}

  Split split(Value value, u32 depth = 0) {
    if (LLVMIsAConstantInt(value) != nullptr)
      return {nullptr, static_cast<u32>(LLVMConstIntGetZExtValue(value))};
    if (LLVMIsABinaryOperator(value) == nullptr || depth == deepest_search) return {value, 0};
    if (const auto known = splits_.find(value); known != splits_.end()) return known->second;
    const Split found = split_operation(value, depth + 1);
    return splits_[value] = found;
  }

 private:
  Split split_operation(Value value, u32 depth) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMOr && LLVMGetIsDisjoint(value) != 0) opcode = LLVMAdd;
    const Value right = LLVMGetOperand(value, 1);
    const bool scales = (opcode == LLVMMul || opcode == LLVMShl) && LLVMIsAConstantInt(right) != nullptr;
    if (opcode != LLVMAdd && opcode != LLVMSub && !scales) return {value, 0};

    const Split a = split(LLVMGetOperand(value, 0), depth);
    const Split b = split(right, depth);
    if (a.constant == 0 && (scales || b.constant == 0)) return {value, 0};
    LLVMPositionBuilderBefore(ir_.builder(), value);
    if (scales) {
      const u32 constant = opcode == LLVMMul ? a.constant * b.constant : a.constant << b.constant % 32;
      return {a.rest != nullptr ? ir_.binary(opcode, a.rest, right) : nullptr, constant};
    }
    const u32 constant = opcode == LLVMAdd ? a.constant + b.constant : a.constant - b.constant;
    if (b.rest == nullptr) return {a.rest, constant};
    if (a.rest == nullptr && opcode == LLVMAdd) return {b.rest, constant};
    return {ir_.binary(opcode, a.rest != nullptr ? a.rest : ir_.word(0), b.rest), constant};
  }

  Ir& ir_;
  std::unordered_map<Value, Split> splits_;
};

bool is_marker(Value value, Value marker) {
  return LLVMIsACallInst(value) != nullptr && LLVMGetCalledValue(value) == marker;
}

bool is_shared(Value address) { return LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == shared_space; }

std::vector<Value> all_instructions(const Ir& ir) {
  std::vector<Value> instructions;
  for (const codegen::Block block : codegen::blocks_of_module(ir))
    std::ranges::copy(codegen::instructions_of(block), std::back_inserter(instructions));
  return instructions;
}

/// The 32-bit index of an address that may be split, or null. The GPU takes only the lower half of an address
/// in shared memory, so there the upper half may be anything.
Value index_of(Value address, Value marker) {
  if (LLVMIsAGetElementPtrInst(address) == nullptr || LLVMGetNumOperands(address) != 2) return nullptr;
  const Value wide = LLVMGetOperand(address, 1);
  const bool is_extension = LLVMIsAZExtInst(wide) != nullptr || LLVMIsASExtInst(wide) != nullptr;
  if (!is_marker(wide, marker) && !(is_shared(address) && is_extension)) return nullptr;
  return Ir::bits_of(LLVMGetOperand(wide, 0)) == 32 ? LLVMGetOperand(wide, 0) : nullptr;
}

}  // namespace

Value short_index(Ir& ir, Value index) {
  Value marker = LLVMGetNamedFunction(ir.module(), marker_name);
  if (marker == nullptr) {
    codegen::IrType word = ir.integer(32);
    marker = LLVMAddFunction(ir.module(), marker_name, LLVMFunctionType(ir.integer(64), &word, 1, 0));
    for (const char* name : {"memory", "nounwind", "willreturn", "speculatable"})
      LLVMAddAttributeAtIndex(marker, LLVMAttributeFunctionIndex, ir.attribute(name));
  }
  return ir.call(marker, ir.integer(64), {index});
}

void split_addresses(Ir& ir) {
  const Value marker = LLVMGetNamedFunction(ir.module(), marker_name);
  Splitter splitter(ir);
  for (const Value address : all_instructions(ir)) {
    const Value index = index_of(address, marker);
    if (index == nullptr) continue;
    const auto [rest, constant] = splitter.split(index);
    const i64 elements = static_cast<i32>(constant);
    if (elements == 0 || std::abs(elements) >= largest_split_constant / most_splits) continue;
    LLVMPositionBuilderBefore(ir.builder(), address);
    const codegen::IrType element = LLVMGetGEPSourceElementType(address);
    Value start = LLVMGetOperand(address, 0);
    if (rest != nullptr)
      start =
          ir.offset(start, element, is_shared(address) ? ir.resize(rest, 64, true) : short_index(ir, rest));
    const u64 bytes = LLVMABISizeOfType(LLVMGetModuleDataLayout(ir.module()), element);
    LLVMReplaceAllUsesWith(address, ir.offset(start, elements * bytes));
  }
}

void widen_indices(Ir& ir) {
  const Value marker = LLVMGetNamedFunction(ir.module(), marker_name);
  for (const Value instruction : all_instructions(ir)) {
    LLVMPositionBuilderBefore(ir.builder(), instruction);
    if (is_marker(instruction, marker)) {
      LLVMReplaceAllUsesWith(instruction, ir.resize(LLVMGetOperand(instruction, 0), 64, true));
    } else if (const Value index = index_of(instruction, marker);
               index != nullptr && is_shared(instruction)) {
      // Addresses that were not split must have the same form as the others.
      LLVMSetOperand(instruction, 1, ir.resize(index, 64, true));
    }
  }
}

}  // namespace lockstep::cuda
