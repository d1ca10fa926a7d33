#include "backends/cuda/ptx_barriers.h"

namespace lockstep::cuda {

using codegen::Value;

namespace {

constexpr u32 count_bits = 16;
constexpr u32 ended_shift = 3 * count_bits;

Value shared_update(codegen::Ir& ir, LLVMAtomicRMWBinOp op, Value address, Value operand) {
  return LLVMBuildAtomicRMW(ir.builder(), op, address, operand, LLVMAtomicOrderingMonotonic, 0);
}

}  // namespace

Value add_shared_memory(codegen::Ir& ir, u64 bytes) {
  const codegen::IrType type = LLVMArrayType2(ir.integer(8), bytes);
  const Value global = LLVMAddGlobalInAddressSpace(ir.module(), type, "shared", shared_space);
  LLVMSetInitializer(global, LLVMGetUndef(type));
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetAlignment(global, 16);
  return global;
}

// The aligned form is faster, but needs every thread of a warp.
void Barriers::wait_for_block() {
  ir_.assembly(block_.may_lose_threads ? "barrier.sync 0;" : "bar.sync 0;", "", nullptr, {});
}

void Barriers::fence() { ir_.assembly("fence.acq_rel.gpu;", "", nullptr, {}); }

void Barriers::join_grid(Value word_address, Value blocks) {
  word_ = word_address;
  blocks_ = blocks;
  phase_ = ir_.slot(ir_.integer(32));
  ir_.store(ir_.word(0), phase_);
  if (!block_.may_lose_threads) return;
  last_elected_ = add_shared_memory(ir_, sizeof(u32));
  ended_threads_ = add_shared_memory(ir_, sizeof(u32));
  ir_.when(ir_.compare(LLVMIntEQ, block_.thread, u64{0}), [&] {
    ir_.store(ir_.word(~u32{0}), last_elected_);
    ir_.store(ir_.word(0), ended_threads_);
  });
}

Value Barriers::mark_of(Value phase, u32 barriers_ago) {
  const Value count = ir_.binary(LLVMURem, ir_.binary(LLVMAdd, phase, 3 - barriers_ago), 3);
  const Value mark = ir_.binary(LLVMShl, ir_.wide(1), ir_.resize(ir_.binary(LLVMMul, count, count_bits), 64));
  return ir_.or_zero(ir_.compare(LLVMIntUGE, phase, barriers_ago), mark);
}

Value Barriers::add_to_word(Value change) {
  return ir_.assembly("atom.release.gpu.global.add.u64 $0, [$1], $2;", "=l,l,l", ir_.integer(64),
                      {word_, change});
}

Value Barriers::elect_leader() {
  if (!block_.may_lose_threads) return ir_.compare(LLVMIntEQ, block_.thread, u64{0});
  const Value present = ir_.assembly("activemask.b32 $0;", "=r", ir_.integer(32), {});
  const Value first_lane = ir_.intrinsic("cttz", {present, ir_.truth(true)});
  const Value phase = ir_.load(ir_.integer(32), phase_);
  return ir_.choose(
      ir_.compare(LLVMIntEQ, ir_.binary(LLVMAnd, block_.thread, 31), first_lane),
      [&] {
        return ir_.compare(LLVMIntNE, shared_update(ir_, LLVMAtomicRMWBinOpXchg, last_elected_, phase),
                           phase);
      },
      [&] { return ir_.truth(false); });
}

void Barriers::wait_for_grid() {
  wait_for_block();
  const Value phase = ir_.load(ir_.integer(32), phase_);
  ir_.when(elect_leader(), [&] {
    add_to_word(ir_.binary(LLVMSub, mark_of(phase, 0), mark_of(phase, 2)));
    const Value shift = ir_.resize(ir_.binary(LLVMMul, ir_.binary(LLVMURem, phase, 3), count_bits), 64);
    ir_.repeat(phase, [&](Value unchanged, Value& again) {
      const Value word =
          ir_.assembly("ld.acquire.gpu.global.u64 $0, [$1];", "=l,l", ir_.integer(64), {word_});
      const Value arrived = ir_.resize(ir_.resize(ir_.binary(LLVMLShr, word, shift), count_bits), 32);
      const Value ended = ir_.resize(ir_.binary(LLVMLShr, word, ended_shift), 32);
      again = ir_.compare(LLVMIntULT, ir_.add(arrived, ended), blocks_);
      return unchanged;
    });
  });
  ir_.store(ir_.select(ir_.compare(LLVMIntEQ, phase, 4), ir_.word(2), ir_.binary(LLVMAdd, phase, 1)), phase_);
  wait_for_block();
}

void Barriers::leave_grid() {
  Value is_last = nullptr;
  if (block_.may_lose_threads) {
    fence();
    const Value ended = shared_update(ir_, LLVMAtomicRMWBinOpAdd, ended_threads_, ir_.word(1));
    is_last = ir_.compare(LLVMIntEQ, ended, block_.threads - 1);
  } else {
    wait_for_block();
    is_last = elect_leader();
  }
  ir_.when(is_last, [&] {
    fence();
    const Value phase = ir_.load(ir_.integer(32), phase_);
    const Value marks = ir_.add(mark_of(phase, 1), mark_of(phase, 2));
    const Value before = add_to_word(ir_.binary(LLVMSub, ir_.wide(u64{1} << ended_shift), marks));
    const Value ended = ir_.binary(LLVMAdd, ir_.resize(ir_.binary(LLVMLShr, before, ended_shift), 32), 1);
    ir_.when(ir_.compare(LLVMIntEQ, ended, blocks_),
             [&] { ir_.assembly("st.relaxed.gpu.global.u64 [$0], 0;", "l", nullptr, {word_}); });
  });
}

}  // namespace lockstep::cuda
