// The atomics of `LaneMemory`.
#include "backends/cpu/lane_memory.h"
#include "backends/cpu/lanes.h"
#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {

using codegen::access_condition;
using codegen::address_of;
using codegen::IrType;

Value LaneMemory::for_each_lane(const LaneAccess& access, Value a, Value b, bool has_result,
                                const LaneBody& body) {
  const std::array<Value, 3> vectors = {spread(access.index, access.stride), a, b};
  const Value mask = active_in_bounds(access);
  const bool is_unrolled = mask == nullptr && !access.array.is_buffer();
  for (u32 i = is_unrolled ? 1 : 0; i < vectors.size(); ++i) {
    if (vectors[i] != nullptr && Ir::lanes_of(vectors[i]) != 0)
      ir_.store(vectors[i], frame_.lane_buffer(i), 64);
  }
  const IrType element = ir_.type(access.array.element);
  const Value results = frame_.lane_buffer(3);
  if (has_result) ir_.store(ir_.constant(LLVMVectorType(element, width_), 0), results, 64);

  // A load costs less than the extraction from a register that LLVM would put in the place of a plain one.
  const auto fetch = [&](u32 which, IrType type, Value position) {
    const Value item = ir_.load(type, ir_.offset(frame_.lane_buffer(which), type, ir_.resize(position, 64)));
    LLVMSetVolatile(item, 1);
    return item;
  };
  const auto run = [&](Value lane, Value index) {
    const auto operand = [&](u32 which) {
      if (vectors[which] == nullptr || Ir::lanes_of(vectors[which]) == 0) return vectors[which];
      return fetch(which, LLVMGetElementType(LLVMTypeOf(vectors[which])), lane);
    };
    const Value first = operand(1);
    const Value result = body(index, first, operand(2));
    if (has_result) ir_.store(result, ir_.offset(results, element, ir_.resize(lane, 64)));
  };

  if (is_unrolled) {
    const Value pairs = ir_.bitcast(vectors[0], LLVMVectorType(ir_.integer(64), width_ / 2));
    for (u32 lane = 0; lane < width_; lane += 2) {
      // If LLVM 19 knows some bits of the first index, it may forget to cut the second one off.
      const Value indices =
          ir_.assembly("", "=r,0", ir_.integer(64), {ir_.lane(pairs, ir_.word(lane / 2))}, Ir::Effects::None);
      run(ir_.word(lane), ir_.resize(indices, 32));
      run(ir_.word(lane + 1), ir_.resize(ir_.binary(LLVMLShr, indices, 32), 32));
    }
  } else {
    for_each_bit(mask_bits(ir_, mask != nullptr ? mask : spread(ir_.truth(true))),
                 [&](Value lane) { run(lane, fetch(0, ir_.integer(32), lane)); });
  }
  return has_result ? ir_.load(LLVMVectorType(element, width_), results, 64) : nullptr;
}

// A locked update holds up the next, so without this their cache misses would come one after another.
void LaneMemory::prefetch_for_writing(const LaneAccess& access) {
  const Value indices = ir_.or_zero(active_in_bounds(access), spread(access.index, access.stride));
  for (u32 lane = 0; lane < width_; ++lane) {
    ir_.intrinsic("prefetch", {ir_.pointer()},
                  {address_of(ir_, access.array, ir_.lane(indices, ir_.word(lane))), ir_.word(1), ir_.word(3),
                   ir_.word(1)});
  }
}

Value LaneMemory::with_or_without_lock(const Array& array, const std::function<Value(bool)>& body) {
  if (array.is_exclusive == nullptr) return body(true);
  return ir_.choose(array.is_exclusive, [&] { return body(false); }, [&] { return body(true); });
}

Value LaneMemory::atomic(const LaneAccess& access, Op op, Value a, Value b, bool is_result_used) {
  const Array& array = access.array;
  const bool lanes_combine = op == Op::AtomicAdd || (info(op).is_commutative && !is_result_used);
  if (width_ > 1 && access.is_uniform() && lanes_combine)
    return atomic_on_one_element(access, op, spread(a), is_result_used);

  return with_or_without_lock(array, [&](bool is_locked) {
    Value old = nullptr;
    if (width_ == 1 || (access.is_uniform() && op == Op::AtomicLoad)) {
      const Value condition = access_condition(ir_, array, access.index, nullptr, access.is_in_bounds);
      old = codegen::atomic_if(ir_, array, op, access.index, a, b, condition, is_locked);
    } else if (!is_locked && op == Op::AtomicLoad) {
      old = load(access);
    } else if (!is_locked && access.is_consecutive()) {
      old = load(access);
      store(access, codegen::updated_element(ir_, op, array.element, old, spread(a), spread(b)));
    } else {
      if (is_locked && array.is_exclusive != nullptr) prefetch_for_writing(access);
      old = for_each_lane(access, a, b, is_result_used, [&](Value index, Value first, Value second) {
        return codegen::atomic_if(ir_, array, op, index, first, second, nullptr, is_locked);
      });
    }
    return is_result_used ? old : nullptr;
  });
}

// One update stands for those of all lanes, as if they had come one after another.
Value LaneMemory::atomic_on_one_element(const LaneAccess& access, Op op, Value a, bool is_result_used) {
  const Array& array = access.array;
  const Op combining = *combining_op(op);
  const Value terms = ir_.select(access.mask, a, ir_.constant_like(a, identity_of(combining, array.element)));
  const Value total = reduce(ir_, combining, array.element, terms);
  const Value is_inside = access_condition(ir_, array, access.index, nullptr, access.is_in_bounds);
  const Value old = with_or_without_lock(array, [&](bool is_locked) {
    return codegen::atomic_if(ir_, array, op, access.index, total, nullptr, is_inside, is_locked);
  });
  if (!is_result_used) return nullptr;
  return ir_.or_zero(is_inside, ir_.add(spread(old), sums_of_lower_lanes(ir_, array.element, terms)));
}

}  // namespace lockstep::cpu
