#include "backends/cuda/wide_accesses.h"

#include <llvm-c/Target.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "backends/cuda/ptx.h"
#include "backends/cuda/ptx_barriers.h"
#include "backends/cuda/ptx_memory.h"

namespace lockstep::cuda {
namespace {

using codegen::Ir;
using codegen::Value;

/// A lower bound.
u32 trailing_zeros(Value value, u32 depth = 0) {
  constexpr u32 deepest_search = 6;
  if (LLVMIsAConstantInt(value) != nullptr)
    return std::countr_zero(LLVMConstIntGetZExtValue(value) | widest_access);
  if (LLVMIsAInstruction(value) == nullptr || depth == deepest_search) return 0;
  const auto of = [&](u32 operand) { return trailing_zeros(LLVMGetOperand(value, operand), depth + 1); };
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode == LLVMSExt || opcode == LLVMZExt) return of(0);
  if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMOr) return std::min(of(0), of(1));
  if (opcode == LLVMSelect) return std::min(of(1), of(2));
  if (opcode == LLVMAnd) return std::max(of(0), of(1));
  if (opcode == LLVMMul) return of(0) + of(1);
  if (opcode != LLVMShl) return 0;
  const Value count = LLVMGetOperand(value, 1);
  return of(0) + (LLVMIsAConstantInt(count) != nullptr ? LLVMConstIntGetZExtValue(count) : 0);
}

struct Address {
  Value parameter = nullptr;  ///< Null if it is not known to lie in a buffer.
  Value start = nullptr;
  u32 alignment = widest_access;  ///< Of `start`, if the buffer has this.
  i64 offset = 0;
};

Address analyse(const Ir& ir, Value pointer) {
  Address address{.start = pointer};
  for (; LLVMIsAGetElementPtrInst(pointer) != nullptr; pointer = LLVMGetOperand(pointer, 0)) {
    if (LLVMGetNumOperands(pointer) != 2) return {};
    const Value index = LLVMGetOperand(pointer, 1);
    const u64 bytes =
        LLVMABISizeOfType(LLVMGetModuleDataLayout(ir.module()), LLVMGetGEPSourceElementType(pointer));
    if (pointer == address.start && LLVMIsAConstantInt(index) != nullptr) {
      address.offset += LLVMConstIntGetSExtValue(index) * static_cast<i64>(bytes);
      address.start = LLVMGetOperand(pointer, 0);
    } else {
      const u32 zeros =
          std::min<u32>(std::countr_zero(bytes) + trailing_zeros(index), std::countr_zero(widest_access));
      address.alignment = std::min(address.alignment, 1U << zeros);
    }
  }
  if (LLVMIsAIntToPtrInst(pointer) != nullptr)
    address.parameter = LLVMIsAArgument(LLVMGetOperand(pointer, 0));
  return address;
}

/// Finds the accesses of one basic block that may be moved next to each other: loads up, and stores down.
class Joiner {
 public:
  explicit Joiner(Ir& ir) : ir_(ir) {}

  void join_in(codegen::Block block) {
    for (const Value instruction : codegen::instructions_of(block)) note(instruction);
    while (!open_.empty()) close(open_.begin()->first);
    // The order of pointers differs from run to run, and the code must not.
    std::ranges::sort(closed_, {}, [](const Run& run) { return run.members.begin()->second.position; });
    for (const Run& run : std::exchange(closed_, {})) join(run);
  }

  std::set<Value> aligned_parameters;

 private:
  struct Member {
    GlobalAccess access;
    u32 position;
  };

  /// Accesses of one kind that differ only in their offsets.
  struct Run {
    Address address;
    std::map<i64, Member> members;
  };

  void note(Value instruction) {
    ++position_;
    const std::optional<GlobalAccess> access = as_global_access(instruction);
    if (!access) {
      if (may_touch_buffers(instruction)) {
        while (!open_.empty()) close(open_.begin()->first);
      }
      return;
    }
    const Address address = analyse(ir_, access->address);
    if (address.parameter == nullptr) {
      while (!open_.empty()) close(open_.begin()->first);
      return;
    }
    std::vector<Run>& runs = open_[address.parameter];
    const auto suits = [&](const Run& run) {
      const GlobalAccess& first = run.members.begin()->second.access;
      return run.address.start == address.start && first.condition == access->condition &&
             first.bytes == access->bytes && first.is_store() == access->is_store();
    };
    auto run = std::ranges::find_if(runs, suits);
    const bool only_loads =
        !access->is_store() && (runs.empty() || !runs[0].members.begin()->second.access.is_store());
    if (run != runs.end() && !run->members.contains(address.offset)) {
      run->members.emplace(address.offset, Member{*access, position_});
    } else {
      if (!only_loads || runs.size() == most_open_runs) close(address.parameter);
      open_[address.parameter].push_back({address, {{address.offset, {*access, position_}}}});
    }
  }

  static bool may_touch_buffers(Value instruction) {
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMCall) return has_effects(instruction);
    if (opcode != LLVMLoad && opcode != LLVMStore)
      return opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg || opcode == LLVMFence;
    return LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(instruction, opcode == LLVMStore ? 1 : 0))) ==
           global_space;
  }

  static bool has_effects(Value call) {
    const Value callee = LLVMGetCalledValue(call);
    const unsigned memory = LLVMGetEnumAttributeKindForName("memory", 6);
    LLVMAttributeRef found = LLVMIsAFunction(callee) != nullptr
                                 ? LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, memory)
                                 : LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, memory);
    return found == nullptr || LLVMGetEnumAttributeValue(found) != 0;
  }

  void close(Value parameter) {
    for (Run& run : open_[parameter]) {
      if (run.members.size() > 1) closed_.push_back(std::move(run));
    }
    open_.erase(parameter);
  }

  void join(const Run& run) {
    for (auto first = run.members.begin(); first != run.members.end();) {
      const std::vector<Member> members = widest_from(run, first->first);
      if (members.size() > 1) replace(run.address, first->first, members);
      std::advance(first, members.size());
    }
  }

  static std::vector<Member> widest_from(const Run& run, i64 offset) {
    const u32 each = run.members.at(offset).access.bytes;
    for (u32 bytes = run.address.alignment; each >= 4 && bytes > each; bytes /= 2) {
      std::vector<Member> members;
      for (auto at = run.members.find(offset); at != run.members.end() && at->first < offset + bytes; ++at)
        members.push_back(at->second);
      if (offset % bytes == 0 && members.size() * each == bytes) return members;
    }
    return {run.members.at(offset)};
  }

  void replace(const Address& address, i64 offset, const std::vector<Member>& members) {
    std::vector<GlobalAccess> accesses;
    accesses.reserve(members.size());
    for (const Member& member : members) accesses.push_back(member.access);
    const auto [earliest, latest] = std::ranges::minmax(members, {}, &Member::position);
    LLVMPositionBuilderBefore(ir_.builder(),
                              (latest.access.is_store() ? latest : earliest).access.instruction);
    replace_by_wide_access(ir_, ir_.offset(address.start, offset), accesses);
    aligned_parameters.insert(address.parameter);
  }

  static constexpr std::size_t most_open_runs = 64;

  Ir& ir_;
  u32 position_ = 0;
  std::map<Value, std::vector<Run>> open_;  // For each buffer, runs of loads or one run of stores.
  std::vector<Run> closed_;
};

}  // namespace

std::vector<u32> join_accesses(Ir& ir) {
  Joiner joiner(ir);
  for (const codegen::Block block : codegen::blocks_of_module(ir)) joiner.join_in(block);
  std::vector<u32> numbers;
  for (u32 i = 0; i < LLVMCountParams(ir.function()); ++i) {
    if (joiner.aligned_parameters.contains(ir.parameter(i))) numbers.push_back(i);
  }
  return numbers;
}

}  // namespace lockstep::cuda
