#include "backends/cpu/loop_invariants.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "backends/cpu/fuel.h"

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::instructions_of;
using codegen::Ir;
using codegen::Value;

// More than this many would not stay in registers anyway.
constexpr std::size_t most_copies = 9;
constexpr std::size_t most_blocks = 32;

bool is_call(Value instruction) {
  return LLVMIsACallInst(instruction) != nullptr && LLVMIsAIntrinsicInst(instruction) == nullptr;
}

bool needs_general_register(Value value) {
  if (LLVMIsAArgument(value) == nullptr && LLVMIsAInstruction(value) == nullptr) return false;
  const LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  if (kind == LLVMPointerTypeKind) return LLVMIsAAllocaInst(value) == nullptr;
  return kind == LLVMIntegerTypeKind && (Ir::bits_of(value) == 32 || Ir::bits_of(value) == 64);
}

class Copier {
 public:
  Copier(Ir& ir, Value function) : ir_(ir), entry_(LLVMGetEntryBasicBlock(function)) {}

  void run() {
    find_edges();
    for (const Block header : headers_) {
      const std::vector<Block> loop = innermost_loop(header);
      if (!loop.empty()) copy_invariants(loop);
    }
  }

 private:
  // A depth-first search, in which an edge to a block on the path closes a loop.
  void find_edges() {
    std::unordered_map<Block, bool> is_on_path = {{entry_, true}};
    std::vector<std::pair<Block, u32>> path = {{entry_, 0}};
    while (!path.empty()) {
      const Block from = path.back().first;
      const Value exit = LLVMGetBasicBlockTerminator(from);
      if (path.back().second == LLVMGetNumSuccessors(exit)) {
        is_on_path[from] = false;
        path.pop_back();
        continue;
      }
      const Block to = LLVMGetSuccessor(exit, path.back().second++);
      const auto [seen, is_new] = is_on_path.try_emplace(to, true);
      if (is_new) path.emplace_back(to, 0);
      const bool closes_loop = !is_new && seen->second;
      if (closes_loop && !latches_.contains(to)) headers_.push_back(to);
      (closes_loop ? latches_ : sources_)[to].push_back(from);
    }
  }

  // Its blocks, from the header on. None if it is large, holds another loop or has several ways in.
  std::vector<Block> innermost_loop(Block header) {
    if (sources_[header].size() != 1) return {};
    std::vector<Block> loop = {header};
    std::vector<Block> pending = latches_.at(header);
    while (!pending.empty()) {
      const Block block = pending.back();
      pending.pop_back();
      if (std::ranges::count(loop, block) != 0) continue;
      if (block == entry_ || latches_.contains(block) || loop.size() == most_blocks) return {};
      loop.push_back(block);
      pending.insert(pending.end(), sources_[block].begin(), sources_[block].end());
    }
    return loop;
  }

  void copy_invariants(const std::vector<Block>& loop) {
    const auto is_invariant = [&](Value value) {
      return needs_general_register(value) &&
             (LLVMIsAArgument(value) != nullptr ||
              std::ranges::count(loop, LLVMGetInstructionParent(value)) == 0);
    };
    std::vector<std::pair<Value, int>> uses;
    std::unordered_map<Value, Value> copies;
    for (const Block block : loop) {
      const std::vector<Value> instructions = instructions_of(block);
      if (std::ranges::any_of(instructions, is_call)) continue;  // Only rare paths have calls.
      for (const Value user : instructions) {
        for (int i = 0; LLVMIsAPHINode(user) == nullptr && i < LLVMGetNumOperands(user); ++i) {
          if (!is_invariant(LLVMGetOperand(user, i))) continue;
          uses.emplace_back(user, i);
          copies[LLVMGetOperand(user, i)] = nullptr;
        }
      }
    }
    if (copies.size() > most_copies) return;

    LLVMPositionBuilderBefore(ir_.builder(), LLVMGetBasicBlockTerminator(sources_[loop.front()].front()));
    for (const auto& [user, i] : uses) {
      const Value original = LLVMGetOperand(user, i);
      Value& copy = copies[original];
      if (copy == nullptr)
        copy = ir_.assembly("", "=r,0", LLVMTypeOf(original), {original}, Ir::Effects::ReadsConstants);
      LLVMSetOperand(user, i, copy);
    }
  }

  Ir& ir_;
  Block entry_;
  std::vector<Block> headers_;
  std::unordered_map<Block, std::vector<Block>> latches_;  // The blocks that jump back to each header.
  std::unordered_map<Block, std::vector<Block>> sources_;  // The other blocks that jump to each block.
};

}  // namespace

void copy_loop_invariants(Ir& ir) {
  const Value poll = LLVMGetNamedFunction(ir.module(), poll_name);
  if (poll == nullptr) return;
  std::unordered_set<Value> done;
  for (LLVMUseRef use = LLVMGetFirstUse(poll); use != nullptr; use = LLVMGetNextUse(use)) {
    const Value function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
    if (done.insert(function).second) Copier(ir, function).run();
  }
}

}  // namespace lockstep::cpu
