#include "backends/cpu/scheduling_barriers.h"

namespace lockstep::cpu {
namespace {

using codegen::Block;
using codegen::Ir;
using codegen::Value;

constexpr std::size_t longest_whole_block = 512;  // In instructions, as is the next.
constexpr std::size_t barrier_interval = 64;

void add_barriers(Ir& ir, Block block) {
  std::vector<Value> instructions = codegen::instructions_of(block);
  std::erase_if(instructions, [](Value instruction) { return LLVMIsAPHINode(instruction) != nullptr; });
  if (instructions.size() <= longest_whole_block) return;
  for (std::size_t i = barrier_interval; i < instructions.size(); i += barrier_interval) {
    LLVMPositionBuilderBefore(ir.builder(), instructions[i]);
    ir.assembly("", "", nullptr, {}, Ir::Effects::ReadsConstants);
  }
}

}  // namespace

void add_scheduling_barriers(Ir& ir) {
  for (const Block block : codegen::blocks_of_module(ir)) add_barriers(ir, block);
}

}  // namespace lockstep::cpu
