#include "backends/cpu/phased_arrays.h"

#include <bit>

#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {

// The shift keeps the sign, since an inactive first lane may lie before the array.
Value PhasedArray::place_of(Value index) {
  const Value start = ir_.binary(LLVMMul, ir_.binary(LLVMAnd, index, phases_ - 1), length_ / phases_);
  return ir_.add(start, ir_.binary(LLVMAShr, index, std::countr_zero(phases_)));
}

LaneAccess PhasedArray::moved(const LaneAccess& access) {
  const bool keeps_to_a_phase =
      Ir::lanes_of(access.index) == 0 && (access.stride == 0 || access.stride == phases_);
  if (keeps_to_a_phase)
    return {access.array, place_of(access.index), access.stride / phases_, access.mask, true};
  return {access.array, place_of(memory_.spread(access.index, access.stride)), 0, access.mask, true};
}

Value PhasedArray::load(const LaneAccess& access) { return memory_.load(moved(access)); }

void PhasedArray::store(const LaneAccess& access, Value value) {
  if (!access.is_consecutive() || access.mask != nullptr || width_ < 2 * phases_)
    return memory_.store(moved(access), value);
  const Array& array = access.array;
  const Value elements = memory_.spread(codegen::to_element(ir_, array.element, value, false));
  for (u32 first = 0; first < phases_; ++first) {
    const Value part =
        ir_.shuffle(elements, elements, width_ / phases_, [&](u32 i) { return first + i * phases_; });
    const Value address = codegen::address_of(ir_, array, place_of(ir_.binary(LLVMAdd, access.index, first)));
    codegen::tagged(ir_, array, ir_.store(part, address, size_of(array.element)));
  }
}

}  // namespace lockstep::cpu
