#include "backends/cpu/lane_memory.h"
#include "backends/cpu/sum_queue.h"

namespace lockstep::cpu {

void LaneMemory::enqueue(const LaneAccess& access, Value addends) {
  const Array& queue = access.array;
  const Value indices = spread(access.index, access.stride);
  const Value is_active = active_in_bounds(access);
  const Value cells = ir_.select(is_active, indices, ir_.constant_like(indices, SumQueue::no_cell));
  const Value counter = ir_.offset(queue.base, offsetof(SumQueue, count));
  const Value count = codegen::tagged(ir_, queue, ir_.load(ir_.integer(32), counter));
  const auto put = [&](u64 field, Value vector) {
    const Value address = ir_.offset(ir_.offset(queue.base, field), ir_.integer(32), ir_.resize(count, 64));
    codegen::tagged(ir_, queue, ir_.store(vector, address, sizeof(u32)));
  };
  put(offsetof(SumQueue, cells), cells);
  put(offsetof(SumQueue, addends), ir_.or_zero(is_active, spread(addends)));
  const Value more = ir_.binary(LLVMAdd, count, width_);
  codegen::tagged(ir_, queue, ir_.store(more, counter));
  const auto flush = [&] {
    const Value flusher = ir_.load(ir_.pointer(), ir_.offset(queue.base, offsetof(SumQueue, flusher)));
    const Value call = codegen::tagged(ir_, queue, ir_.call(flusher, nullptr, {queue.base}));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ir_.attribute("cold"));
  };
  ir_.when(ir_.compare(LLVMIntUGT, more, SumQueue::capacity), flush, codegen::Odds::Unlikely);
}

}  // namespace lockstep::cpu
