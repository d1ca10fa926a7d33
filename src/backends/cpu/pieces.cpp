#include "backends/cpu/pieces.h"

#include <llvm-c/Target.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::instructions_of;
using codegen::Ir;
using codegen::Value;

constexpr u64 longest_whole_function = 4000;  // In instructions, as is the next.
constexpr u64 shortest_piece = 800;
constexpr u32 done = ~u32{0};

std::vector<Value> users_of(Value value) {
  std::vector<Value> users;
  for (LLVMUseRef use = LLVMGetFirstUse(value); use != nullptr; use = LLVMGetNextUse(use))
    users.push_back(LLVMGetUser(use));
  return users;
}

void replace_operand(Value user, Value old, Value replacement) {
  for (int i = 0; i < LLVMGetNumOperands(user); ++i) {
    if (LLVMGetOperand(user, i) == old) LLVMSetOperand(user, i, replacement);
  }
}

// Blocks stand in the order of the rows, so only the end of a loop's pass jumps backward.
class Splitter {
 public:
  Splitter(Ir& ir, Value base, u64 offset)
      : ir_(ir), whole_(ir.function()), base_(base), offset_(offset), blocks_(LLVMCountBasicBlocks(whole_)) {
    LLVMGetBasicBlocks(whole_, blocks_.data());
  }

  u64 run() {
    if (!choose_pieces()) return 0;
    for (Piece& piece : pieces_) open(piece);
    find_entries();
    find_preheaders();
    for (const Block block : blocks_) {
      for (const Value instruction : instructions_of(block)) {
        if (LLVMIsAPHINode(instruction) != nullptr) demote_if_crossing(instruction);
      }
    }
    for (const Block block : blocks_) {
      for (const Value instruction : instructions_of(block)) hand_on(instruction);
    }
    for (const Block block : blocks_) move(block);
    emit_dispatch();
    return bytes_;
  }

 private:
  struct Piece {
    Value function = nullptr;
    Value memory = nullptr;
    Value entry_switch = nullptr;
    u32 last_loop_entry = 0;  // What was computed before this block is gone when a later piece jumps to it.
  };
  struct Place {
    u32 order;
    u32 piece;
  };

  bool choose_pieces() {
    u64 total = 0;
    u64 in_piece = 0;
    pieces_.emplace_back();
    for (u32 order = 0; order < blocks_.size(); ++order) {
      if (in_piece >= shortest_piece && ir_.is_seam(blocks_[order])) {
        pieces_.emplace_back();
        in_piece = 0;
      }
      places_[blocks_[order]] = {order, static_cast<u32>(pieces_.size() - 1)};
      const u64 size = instructions_of(blocks_[order]).size();
      in_piece += size;
      total += size;
    }
    return total > longest_whole_function && pieces_.size() > 1;
  }

  // A piece takes the whole function's parameters, the memory, and the block to start at.
  void open(Piece& piece) {
    const u32 count = LLVMCountParams(whole_);
    std::vector<codegen::IrType> parameters(count);
    LLVMGetParamTypes(LLVMGlobalGetValueType(whole_), parameters.data());
    parameters.insert(parameters.end(), {ir_.pointer(), ir_.integer(32)});
    piece.function = LLVMAddFunction(
        ir_.module(), "piece", LLVMFunctionType(ir_.integer(32), parameters.data(), parameters.size(), 0));
    LLVMSetLinkage(piece.function, LLVMInternalLinkage);
    std::vector<LLVMAttributeRef> attributes(
        LLVMGetAttributeCountAtIndex(whole_, LLVMAttributeFunctionIndex));
    LLVMGetAttributesAtIndex(whole_, LLVMAttributeFunctionIndex, attributes.data());
    for (LLVMAttributeRef attribute : attributes)
      LLVMAddAttributeAtIndex(piece.function, LLVMAttributeFunctionIndex, attribute);
    LLVMAddAttributeAtIndex(piece.function, count + 1, ir_.attribute("noalias"));
    piece.memory = LLVMGetParam(piece.function, count);

    const Block start = start_block(piece.function);
    const Block nowhere = start_block(piece.function);
    LLVMBuildUnreachable(ir_.builder());
    LLVMPositionBuilderAtEnd(ir_.builder(), start);
    piece.entry_switch = LLVMBuildSwitch(ir_.builder(), LLVMGetParam(piece.function, count + 1), nowhere, 0);
  }

  Block start_block(Value function) {
    const Block block = LLVMAppendBasicBlockInContext(ir_.context(), function, "");
    LLVMPositionBuilderAtEnd(ir_.builder(), block);
    return block;
  }

  Place place_of(Value instruction) const { return places_.at(LLVMGetInstructionParent(instruction)); }

  void find_entries() {
    entries_[0] = 0;
    for (const Block block : blocks_) {
      const Value exit = LLVMGetBasicBlockTerminator(block);
      for (u32 i = 0; i < LLVMGetNumSuccessors(exit); ++i) {
        const Place to = places_.at(LLVMGetSuccessor(exit, i));
        if (to.piece != place_of(exit).piece) entries_[to.order] = to.piece;
        u32& last = pieces_[to.piece].last_loop_entry;
        if (to.piece < place_of(exit).piece) last = std::max(last, to.order);
      }
    }
  }

  // Notes the block before each innermost loop that lies within one piece.
  void find_preheaders() {
    for (u32 latch = 0, outside = 0; latch < blocks_.size(); ++latch) {
      if (entries_.contains(latch)) outside = latch;
      const Value exit = LLVMGetBasicBlockTerminator(blocks_[latch]);
      for (u32 i = 0; i < LLVMGetNumSuccessors(exit); ++i) {
        const u32 header = places_.at(LLVMGetSuccessor(exit, i)).order;
        if (header > latch || header <= outside) continue;
        const Value entry = LLVMGetBasicBlockTerminator(blocks_[header - 1]);
        const bool is_only_entry =
            std::ranges::all_of(users_of(LLVMBasicBlockAsValue(blocks_[header])),
                                [&](Value jump) { return jump == entry || place_of(jump).order >= header; });
        if (!is_only_entry) continue;
        for (u32 order = header; order <= latch; ++order) preheaders_[order] = entry;
        outside = latch;
      }
    }
  }

  // LLVM gives up on the aliases of a pointer with very many uses, and then moves no load of a spilled value
  // out of a loop.
  Value place_to_load(Value value, Value user) const {
    const auto preheader = preheaders_.find(place_of(user).order);
    const bool is_invariant =
        preheader != preheaders_.end() && place_of(value).order <= place_of(preheader->second).order;
    return is_invariant ? preheader->second : user;
  }

  u64 reserve(codegen::IrType type) {
    const u64 size = LLVMABISizeOfType(LLVMGetModuleDataLayout(ir_.module()), type);
    const u64 alignment = size <= 8 ? 8 : 64;
    const u64 start = (bytes_ + alignment - 1) / alignment * alignment;
    bytes_ = start + size;
    return start;
  }

  // Also puts the builder before the instruction.
  Value address_before(Value instruction, u64 slot) {
    LLVMPositionBuilderBefore(ir_.builder(), instruction);
    return ir_.offset(pieces_[place_of(instruction).piece].memory, slot);
  }

  Value load_before(Value instruction, codegen::IrType type, u64 slot) {
    return ir_.load(type, address_before(instruction, slot), 8);
  }
  void store_before(Value instruction, Value value, u64 slot) {
    ir_.store(value, address_before(instruction, slot), 8);
  }

  // No block has two phis, so none can see the other's next value.
  void demote_if_crossing(Value phi) {
    if (!entries_.contains(place_of(phi).order)) return;
    const u64 slot = reserve(LLVMTypeOf(phi));
    for (u32 i = 0; i < LLVMCountIncoming(phi); ++i) {
      store_before(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i)), LLVMGetIncomingValue(phi, i),
                   slot);
    }
    LLVMReplaceAllUsesWith(phi, load_before(LLVMGetNextInstruction(phi), LLVMTypeOf(phi), slot));
    LLVMInstructionEraseFromParent(phi);
  }

  bool survives(Place from, Place to) const {
    return from.piece == to.piece &&
           (from.order == to.order || from.order >= pieces_[from.piece].last_loop_entry);
  }

  void hand_on(Value value) {
    if (LLVMIsAAllocaInst(value) != nullptr) return rehouse(value);
    std::optional<u64> slot;
    for (const Value user : users_of(value)) {
      for (int i = 0; i < LLVMGetNumOperands(user); ++i) {
        if (LLVMGetOperand(user, i) != value) continue;
        const Value needed_at = LLVMIsAPHINode(user) != nullptr
                                    ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i))
                                    : user;
        if (survives(place_of(value), place_of(needed_at))) continue;
        if (!slot) {
          slot = reserve(LLVMTypeOf(value));
          store_before(LLVMGetNextInstruction(value), value, *slot);
        }
        LLVMSetOperand(user, i, load_before(place_to_load(value, needed_at), LLVMTypeOf(value), *slot));
      }
    }
  }

  void rehouse(Value stack_slot) {
    const std::vector<Value> users = users_of(stack_slot);
    if (users.empty()) return;
    const Piece& piece = pieces_[place_of(users[0]).piece];
    const bool stays_in_piece = std::all_of(users.begin(), users.end(), [&](Value user) {
      return &pieces_[place_of(user).piece] == &piece && place_of(user).order >= piece.last_loop_entry;
    });
    if (stays_in_piece) {
      LLVMInstructionRemoveFromParent(stack_slot);
      LLVMPositionBuilderBefore(ir_.builder(), piece.entry_switch);
      LLVMInsertIntoBuilder(ir_.builder(), stack_slot);
      return;
    }
    bytes_ = (bytes_ + 63) / 64 * 64;
    const u64 slot = reserve(LLVMGetAllocatedType(stack_slot));
    std::map<u32, Value> addresses;  // One for each piece, so that LLVM sees that its accesses meet.
    for (const Value user : users) {
      const Piece& home = pieces_[place_of(user).piece];
      Value& address = addresses[place_of(user).piece];
      LLVMPositionBuilderBefore(ir_.builder(), home.entry_switch);
      if (address == nullptr) address = ir_.offset(home.memory, slot);
      replace_operand(user, stack_slot, address);
    }
  }

  void move(Block block) {
    const Place place = places_.at(block);
    const Piece& piece = pieces_[place.piece];
    LLVMRemoveBasicBlockFromParent(block);
    LLVMAppendExistingBasicBlock(piece.function, block);
    if (entries_.contains(place.order)) LLVMAddCase(piece.entry_switch, ir_.word(place.order), block);

    const Value exit = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsAReturnInst(exit) != nullptr) {
      LLVMInstructionEraseFromParent(exit);
      LLVMPositionBuilderAtEnd(ir_.builder(), block);
      LLVMBuildRet(ir_.builder(), ir_.word(done));
      return;
    }
    for (u32 i = 0; i < LLVMGetNumSuccessors(exit); ++i) {
      const Place to = places_.at(LLVMGetSuccessor(exit, i));
      if (to.piece == place.piece) continue;
      LLVMSetSuccessor(exit, i, start_block(piece.function));
      LLVMBuildRet(ir_.builder(), ir_.word(to.order));
    }
  }

  void emit_dispatch() {
    std::vector<Value> arguments(LLVMCountParams(whole_));
    LLVMGetParams(whole_, arguments.data());
    for (u32 i = 0; i < arguments.size(); ++i) {
      for (const Value user : users_of(arguments[i])) {
        replace_operand(user, arguments[i],
                        LLVMGetParam(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)), i));
      }
    }

    start_block(whole_);
    const Value next = LLVMBuildAlloca(ir_.builder(), ir_.integer(32), "");
    ir_.store(ir_.word(0), next);
    arguments.insert(arguments.end(), {ir_.offset(base_, offset_), nullptr});
    const Block dispatch = ir_.add_block();
    ir_.jump(dispatch);
    const Block end = start_block(whole_);
    LLVMBuildRetVoid(ir_.builder());
    ir_.enter(dispatch);
    arguments.back() = ir_.load(ir_.integer(32), next);
    const Value choice = LLVMBuildSwitch(ir_.builder(), arguments.back(), end, 0);
    std::vector<Block> calls;
    for (const Piece& piece : pieces_) {
      calls.push_back(start_block(whole_));
      ir_.store(ir_.call(piece.function, ir_.integer(32), arguments), next);
      ir_.jump(dispatch);
    }
    for (const auto& [order, piece] : entries_) LLVMAddCase(choice, ir_.word(order), calls[piece]);
  }

  Ir& ir_;
  Value whole_;
  Value base_;
  std::unordered_map<u32, Value> preheaders_;  // By the order of a block, the jump into its loop.
  u64 offset_;
  u64 bytes_ = 0;
  std::vector<Block> blocks_;
  std::unordered_map<Block, Place> places_;
  std::vector<Piece> pieces_;
  std::map<u32, u32> entries_;  // The piece of each block that another piece jumps to.
};

}  // namespace

u64 split_long_function(Ir& ir, Value base, u64 offset) { return Splitter(ir, base, offset).run(); }

}  // namespace lockstep::cpu
