#include "backends/cpu/local_arrays.h"

#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {

using codegen::tagged;

codegen::IrType LocalArrayLanes::row_type() const {
  return width_ == 1 ? ir_.type(array_.element) : LLVMVectorType(ir_.type(array_.element), width_);
}

Value LocalArrayLanes::row_address(Value index, Value is_inside) {
  return codegen::address_of(ir_, array_, ir_.binary(LLVMMul, ir_.or_zero(is_inside, index), pitch_));
}

LaneAccess LocalArrayLanes::flattened(const LaneAccess& access) {
  const Value rows = ir_.binary(LLVMMul, memory_.spread(access.index, access.stride), pitch_);
  return {array_, ir_.add(rows, Ir::steps(ir_.integer(32), width_, 1)), 0, memory_.active_in_bounds(access),
          true};
}

void LocalArrayLanes::zero(u32 length) {
  if (length == 0) return;
  const u32 size = size_of(array_.element);
  if (pitch_ == width_) {
    LLVMBuildMemSet(ir_.builder(), array_.base, ir_.constant(ir_.integer(8), 0),
                    ir_.wide(u64{length} * pitch_ * size), size);
    return;
  }
  ir_.count(ir_.word(0), ir_.word(length), 1, [&](Value index) {
    tagged(ir_, array_, ir_.store(ir_.constant(row_type(), 0), row_address(index, nullptr), size));
  });
}

Value LocalArrayLanes::load(const LaneAccess& access) {
  if (!access.is_uniform()) {
    const LaneAccess flat = flattened(access);
    return ir_.or_zero(access.is_in_bounds ? nullptr : flat.mask, memory_.load(flat));
  }
  const Value is_inside = codegen::access_condition(ir_, array_, access.index, nullptr, access.is_in_bounds);
  const Value row = tagged(
      ir_, array_, ir_.load(row_type(), row_address(access.index, is_inside), size_of(array_.element)));
  return codegen::from_element(ir_, array_.element, ir_.or_zero(is_inside, row));
}

Value LocalArrayLanes::load_wide(const LaneAccess& access, Type result) {
  const Value first = access.is_uniform() ? access.index : memory_.spread(access.index, access.stride);
  Value bytes = memory_.spread(ir_.constant(ir_.type(result), 0));
  for (u32 i = 0; i < size_of(result); ++i) {
    const Value index = codegen::combine(ir_, Op::AddSat, Type::U32, first, ir_.constant_like(first, i));
    const Value byte = ir_.binary(LLVMAnd, load({array_, index, 0, access.mask, access.is_in_bounds}), 0xFF);
    bytes = ir_.binary(LLVMOr, bytes, ir_.binary(LLVMShl, ir_.resize(byte, bit_width(result)), 8 * i));
  }
  return bytes;
}

void LocalArrayLanes::store(const LaneAccess& access, Value value) {
  if (!access.is_uniform()) return memory_.store(flattened(access), value);
  const u32 size = size_of(array_.element);
  const Value is_inside = codegen::access_condition(ir_, array_, access.index, nullptr, access.is_in_bounds);
  const Value address = row_address(access.index, is_inside);
  const Value old = tagged(ir_, array_, ir_.load(row_type(), address, size));
  const Value row = memory_.spread(codegen::to_element(ir_, array_.element, value, false));
  tagged(ir_, array_,
         ir_.store(ir_.select(is_inside, ir_.select(access.mask, row, old), old), address, size));
}

}  // namespace lockstep::cpu
