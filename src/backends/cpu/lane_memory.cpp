#include "backends/cpu/lane_memory.h"

#include <bit>

#include "backends/cpu/lanes.h"
#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {

using codegen::access_condition;
using codegen::address_of;
using codegen::IrType;
using codegen::Odds;
using codegen::tagged;

namespace {

u32 bytes_of(IrType item) { return Ir::bits_of(LLVMGetPoison(item)) / 8; }

}  // namespace

Value LaneMemory::spread(Value value, u64 stride) {
  if (width_ == 1 || value == nullptr || Ir::lanes_of(value) != 0) return value;
  const Value same = ir_.splat(value, width_);
  return stride == 0 ? same : ir_.add(same, Ir::steps(LLVMTypeOf(value), width_, stride));
}

Value LaneMemory::active_in_bounds(const LaneAccess& access) {
  return access_condition(ir_, access.array, spread(access.index, access.stride), access.mask,
                          access.is_in_bounds);
}

// Whether this many elements from lane 0's index on may be touched. Null: surely.
Value LaneMemory::spans_inside(const LaneAccess& access, u64 elements) {
  const bool has_margin = access.is_in_bounds && access.array.kind == SymbolKind::Shared;
  if (access.is_in_bounds && access.is_consecutive() && elements == width_ &&
      (access.mask == nullptr || has_margin)) {
    return nullptr;
  }
  const Value end = ir_.binary(LLVMAdd, ir_.resize(access.index, 64), elements);
  const Value limit = ir_.binary(LLVMAdd, ir_.resize(access.array.length, 64), has_margin ? array_margin : 0);
  return ir_.compare(LLVMIntULE, end, limit);
}

Value LaneMemory::first_address(const LaneAccess& access) {
  // Inactive lanes may lie in the margin before the array.
  const bool may_be_negative = access.array.kind == SymbolKind::Shared && access.mask != nullptr;
  return ir_.offset(access.array.base, ir_.type(access.array.element),
                    ir_.resize(access.index, 64, may_be_negative));
}

void LaneMemory::call_at_edge(Value function, const LaneAccess& access, IrType item) {
  const Value indices = access.is_uniform() ? access.index : spread(access.index, access.stride);
  const Value mask = access.is_uniform() ? nullptr : access.mask;
  ir_.store(ir_.select(mask, indices, ir_.constant_like(indices, ~u64{0})), frame_.lane_buffer(0), 64);
  const Value call = ir_.call(function, nullptr,
                              {access.array.base, access.array.length, frame_.lane_buffer(0),
                               frame_.lane_buffer(1), ir_.word(access.is_uniform() ? 1 : width_),
                               ir_.word(size_of(access.array.element)), ir_.word(bytes_of(item))});
  constexpr u64 touches_arguments_only = 3;
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ir_.attribute("memory", touches_arguments_only));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ir_.attribute("cold"));
  for (const u32 pointer : {1, 3, 4}) LLVMAddCallSiteAttribute(call, pointer, ir_.attribute("nocapture"));
  if (function == frame_.load_at_edge) LLVMAddCallSiteAttribute(call, 1, ir_.attribute("readonly"));
}

Value LaneMemory::read_at_edge(const LaneAccess& access, IrType item) {
  call_at_edge(frame_.load_at_edge, access, item);
  return ir_.load(access.is_uniform() ? item : LLVMVectorType(item, width_), frame_.lane_buffer(1), 64);
}

Value LaneMemory::load(const LaneAccess& access) {
  const Array& array = access.array;
  if (!access.is_uniform())
    return codegen::from_element(ir_, array.element, read(access, ir_.type(array.element)));
  return codegen::load_if(ir_, array, access.index,
                          access_condition(ir_, array, access.index, nullptr, access.is_in_bounds));
}

Value LaneMemory::load_wide(const LaneAccess& access, Type result) {
  const IrType item = ir_.type(result);
  if (!access.is_uniform()) return read(access, item);
  return ir_.choose(
      access.is_in_bounds ? nullptr : spans_inside(access, size_of(result)),
      [&] {
        return tagged(ir_, access.array, ir_.load(item, address_of(ir_, access.array, access.index), 1));
      },
      [&] { return read_at_edge(access, item); }, Odds::Likely);
}

std::array<Value, 2> LaneMemory::load_pair(const Array& array, Value indices) {
  const IrType word = ir_.type(array.element);
  const Value next = ir_.binary(LLVMAdd, indices, 1);
  const Value is_inside = access_condition(ir_, array, indices, nullptr, false);
  const Value is_torn = ir_.binary(LLVMXor, is_inside, access_condition(ir_, array, next, nullptr, false));
  const auto together = [&] {
    return ir_.bitcast(gather({array, indices}, ir_.integer(64)), LLVMVectorType(word, 2 * width_));
  };
  const auto apart = [&] {
    const Value lower = read_at_edge({array, indices}, word);
    return ir_.shuffle(lower, read_at_edge({array, next}, word), 2 * width_,
                       [&](u32 i) { return i % 2 * width_ + i / 2; });
  };
  const Value is_whole =
      ir_.both(ir_.compare(LLVMIntUGT, array.length, 1), ir_.invert(any_lane(ir_, is_torn)));
  const Value both = ir_.choose(is_whole, together, apart, Odds::Likely);
  const auto part = [&](u32 which) {
    return ir_.shuffle(both, both, width_, [&](u32 i) { return 2 * i + which; });
  };
  return {part(0), part(1)};
}

// An item is one element, or several bytes.
Value LaneMemory::read(const LaneAccess& access, IrType item) {
  const u32 elements = bytes_of(item) / size_of(access.array.element);
  if (Ir::lanes_of(access.index) == 0 && access.stride <= most_vectors_of_a_strided_load * elements) {
    return read_strided(access, item, elements);
  }
  if (elements == 1 || (access.is_in_bounds && access.mask == nullptr)) return gather(access, item);

  const Value starts_inside = active_in_bounds(access);
  const Value last_start = ir_.binary(LLVMSub, access.array.length, elements);
  const Value overhangs = ir_.compare(LLVMIntUGT, spread(access.index, access.stride), spread(last_start));
  const Value is_whole = ir_.both(ir_.compare(LLVMIntUGE, access.array.length, elements),
                                  ir_.invert(any_lane(ir_, ir_.both(starts_inside, overhangs))));
  return ir_.choose(
      is_whole, [&] { return gather(access, item); }, [&] { return read_at_edge(access, item); },
      Odds::Likely);
}

Value LaneMemory::read_strided(const LaneAccess& access, IrType item, u32 elements) {
  const Array& array = access.array;
  const auto stride = static_cast<u32>(access.stride);
  const u32 span = std::bit_ceil(stride * (width_ - 1) + elements);
  const auto whole = [&] {
    const Value stretch = tagged(ir_, array,
                                 ir_.load(LLVMVectorType(ir_.type(array.element), span),
                                          first_address(access), size_of(array.element)));
    const Value picked =
        stride == elements ? stretch : ir_.shuffle(stretch, stretch, width_ * elements, [&](u32 i) {
          return i / elements * stride + i % elements;
        });
    return ir_.bitcast(picked, LLVMVectorType(item, width_));
  };
  return ir_.choose(
      spans_inside(access, span), whole, [&] { return read_at_edge(access, item); }, Odds::Likely);
}

// Every lane reads some element, so that a processor without gathers needs no branch for each. Inactive lanes
// take the first, since their own might miss the caches.
Value LaneMemory::gather(const LaneAccess& access, IrType item) {
  const Array& array = access.array;
  const Value wanted = spread(access.index, access.stride);
  Value indices = ir_.or_zero(access.mask, wanted);
  // The minimum also keeps LLVM from applying the mask to indices of 64 bits.
  if (!access.is_in_bounds || (access.mask != nullptr && array.is_buffer())) {
    const Value last =
        ir_.intrinsic("usub.sat", {array.length, ir_.word(bytes_of(item) / size_of(array.element))});
    indices = ir_.intrinsic("umin", {indices, spread(last)});
  }
  // x86 gathers take twice as many signed 32-bit indices as 64-bit ones.
  const Value addresses =
      ir_.offset(array.base, ir_.type(array.element), ir_.resize(indices, 64, !array.is_buffer()));
  const IrType result = LLVMVectorType(item, width_);
  const Value gathered = ir_.intrinsic(
      "masked.gather", {result, LLVMTypeOf(addresses)},
      {addresses, ir_.word(size_of(array.element)), spread(ir_.truth(true)), LLVMGetPoison(result)});
  return ir_.or_zero(access_condition(ir_, array, wanted, nullptr, access.is_in_bounds),
                     tagged(ir_, array, gathered));
}

void LaneMemory::prefetch_stream(const LaneAccess& access, bool is_for_writing) {
  constexpr u64 line = 64;
  constexpr u64 bytes_ahead = 256;
  const Value start = address_of(ir_, access.array, access.index);
  for (u64 offset = 0; offset < access.stride * width_ * size_of(access.array.element); offset += line) {
    ir_.intrinsic("prefetch", {ir_.pointer()},
                  {ir_.offset(start, bytes_ahead + offset), ir_.word(is_for_writing ? 1 : 0), ir_.word(3),
                   ir_.word(1)});
  }
}

}  // namespace lockstep::cpu
