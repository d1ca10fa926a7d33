// The stores of `LaneMemory`.
#include <bit>

#include "backends/cpu/lane_memory.h"
#include "backends/cpu/lanes.h"
#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {

using codegen::access_condition;
using codegen::address_of;
using codegen::IrType;
using codegen::Odds;
using codegen::tagged;

void LaneMemory::store(const LaneAccess& access, Value value) {
  const Array& array = access.array;
  if (access.is_uniform()) {
    codegen::store_if(ir_, array, access.index,
                      Ir::lanes_of(value) == 0 ? value : first_active(ir_, value, access.mask),
                      access_condition(ir_, array, access.index, nullptr, access.is_in_bounds));
  } else if (access.is_consecutive()) {
    store_consecutive(access, spread(codegen::to_element(ir_, array.element, value, array.is_buffer())));
  } else {
    scatter(access, spread(value));
  }
}

void LaneMemory::store_consecutive(const LaneAccess& access, Value elements) {
  const Array& array = access.array;
  const u32 size = size_of(array.element);
  const Value address = first_address(access);
  const auto whole = [&](Value stored) {
    tagged(ir_, array, ir_.store(stored, address, size));
    return nullptr;
  };
  const auto masked = [&] {
    store_masked(access, elements, address);
    return nullptr;
  };
  const auto at_edge = [&] {
    ir_.store(elements, frame_.lane_buffer(1), 64);
    call_at_edge(frame_.store_at_edge, access, ir_.type(array.element));
    return nullptr;
  };
  const auto inside = [&]() -> Value {
    if (access.mask == nullptr) return whole(elements);
    if (!array.is_buffer()) {
      return whole(ir_.select(access.mask, elements,
                              tagged(ir_, array, ir_.load(LLVMTypeOf(elements), address, size))));
    }
    // Most masks come from a guard that all lanes pass, and a masked store may have to fetch its line first.
    return ir_.choose(all_lanes(ir_, access.mask), [&] { return whole(elements); }, [&] { return masked(); });
  };
  ir_.choose(spans_inside(access, width_), inside, at_edge, Odds::Likely);
}

// Where the instruction is slow or absent, the commonest masks do without it: a run of lanes, as at a border,
// every other lane, and just a few.
void LaneMemory::store_masked(const LaneAccess& access, Value elements, Value address) {
  constexpr u32 lanes_of_a_piece = 4;
  const Array& array = access.array;
  const u32 size = size_of(array.element);
  const auto by_instruction = [&] {
    tagged(ir_, array,
           ir_.intrinsic("masked.store", {LLVMTypeOf(elements), ir_.pointer()},
                         {elements, address, ir_.word(size), access.mask}));
    return nullptr;
  };
  if (frame_.unit.has_masks || (frame_.unit.stores_masked_words && size >= 4)) {
    by_instruction();
    return;
  }

  const Value bits = mask_bits(ir_, access.mask);
  const Value count = ir_.intrinsic("ctpop", {bits});
  const auto copy_lanes = [&](Value first, u32 lanes) {
    const auto lane_in = [&](Value vector) {
      return ir_.offset(vector, ir_.type(array.element), ir_.resize(first, 64));
    };
    const Value piece =
        ir_.load(LLVMVectorType(ir_.integer(8 * size), lanes), lane_in(frame_.lane_buffer(1)), size);
    tagged(ir_, array, ir_.store(piece, lane_in(address), size));
  };
  const auto lane_by_lane = [&] {
    ir_.store(elements, frame_.lane_buffer(1), 64);
    for_each_bit(bits, [&](Value lane) { copy_lanes(lane, 1); });
    return nullptr;
  };
  const auto in_pieces = [&] {
    ir_.store(elements, frame_.lane_buffer(1), 64);
    const Value first = ir_.intrinsic("cttz", {bits, ir_.truth(true)});
    const Value end = ir_.add(first, count);
    const Value last_piece = ir_.binary(LLVMSub, end, lanes_of_a_piece);
    const auto copy_piece = [&](Value at) {
      copy_lanes(ir_.intrinsic("umin", {at, last_piece}), lanes_of_a_piece);
    };
    ir_.hint_loop(ir_.count(first, end, lanes_of_a_piece, copy_piece), "llvm.loop.unroll.disable");
    return nullptr;
  };
  const auto scattered = [&] {
    if (size < 4 || frame_.unit.lanes < 8) return lane_by_lane();
    ir_.choose(ir_.compare(LLVMIntULE, count, width_ / 4), lane_by_lane, by_instruction);
    return nullptr;
  };
  const auto any_mask = [&] {
    const Value past_run = ir_.binary(LLVMAdd, ir_.binary(LLVMOr, bits, ir_.binary(LLVMSub, bits, 1)), 1);
    const Value is_run = ir_.compare(LLVMIntEQ, ir_.binary(LLVMAnd, past_run, bits), u64{0});
    return ir_.choose(ir_.both(is_run, ir_.compare(LLVMIntUGE, count, lanes_of_a_piece)), in_pieces,
                      scattered);
  };
  const auto every_other_or = [&](u32 parity, const std::function<Value()>& otherwise) {
    const auto one_by_one = [&] {
      for (u32 lane = parity; lane < width_; lane += 2)
        tagged(ir_, array,
               ir_.store(ir_.lane(elements, ir_.word(lane)), ir_.offset(address, u64{lane} * size), size));
      return nullptr;
    };
    const u64 even_lanes = ((u64{1} << width_) - 1) / 3;
    return ir_.choose(ir_.compare(LLVMIntEQ, bits, even_lanes << parity), one_by_one, otherwise);
  };
  access.may_alternate ? every_other_or(0, [&] { return every_other_or(1, any_mask); }) : any_mask();
}

void LaneMemory::scatter(const LaneAccess& access, Value value) {
  const Array& array = access.array;
  if (!frame_.unit.has_masks || size_of(array.element) < 4) {
    scatter_items(access, codegen::to_element(ir_, array.element, value, array.is_buffer()),
                  active_in_bounds(access));
    return;
  }
  const Value elements = codegen::to_element(ir_, array.element, value, array.is_buffer());
  const Value addresses = address_of(ir_, array, spread(access.index, access.stride));
  const Value mask = active_in_bounds(access);
  tagged(ir_, array,
         ir_.intrinsic("masked.scatter", {LLVMTypeOf(elements), LLVMTypeOf(addresses)},
                       {elements, addresses, ir_.word(size_of(array.element)),
                        mask != nullptr ? mask : spread(ir_.truth(true))}));
}

Value LaneMemory::interleaved(const Array& array, std::span<const Value> parts) {
  const auto count = static_cast<u32>(parts.size());
  std::vector<Value> joined(std::bit_ceil(count));
  for (u32 i = 0; i < joined.size(); ++i)
    joined[i] = codegen::to_element(ir_, array.element, parts[std::min(i, count - 1)], array.is_buffer());
  for (u32 lanes = 2 * width_; joined.size() > 1; lanes *= 2) {
    for (std::size_t i = 0; i < joined.size(); i += 2)
      joined[i / 2] = ir_.shuffle(joined[i], joined[i + 1], lanes, [](u32 lane) { return lane; });
    joined.resize(joined.size() / 2);
  }
  return ir_.shuffle(joined[0], joined[0], count * width_,
                     [&](u32 i) { return i % count * width_ + i / count; });
}

void LaneMemory::store_parts(const LaneAccess& access, std::span<const Value> parts) {
  const Array& array = access.array;
  const Value items = interleaved(array, parts);
  const Value indices = spread(access.index, access.stride);
  const auto one_by_one = [&] {
    for (u32 i = 0; i < parts.size(); ++i) {
      ir_.store(codegen::to_element(ir_, array.element, parts[i], array.is_buffer()), frame_.lane_buffer(1),
                64);
      call_at_edge(frame_.store_at_edge, {array, ir_.binary(LLVMAdd, indices, i), 0, access.mask},
                   ir_.type(array.element));
    }
    return nullptr;
  };
  const auto scattered = [&] {
    Value is_inside = nullptr;
    if (!access.is_in_bounds) {
      const Value starts = ir_.intrinsic("usub.sat", {array.length, ir_.word(parts.size() - 1)});
      const Value overhangs = ir_.both(access.mask, ir_.compare(LLVMIntUGE, indices, spread(starts)));
      is_inside = ir_.invert(any_lane(ir_, overhangs));
    }
    const auto whole_items = [&] {
      scatter_items(access, items, access.mask);
      return nullptr;
    };
    return ir_.choose(is_inside, whole_items, one_by_one, Odds::Likely);
  };
  if (Ir::lanes_of(access.index) != 0 || access.stride != parts.size()) {
    scattered();
    return;
  }
  const auto consecutive = [&] {
    tagged(ir_, array, ir_.store(items, address_of(ir_, array, access.index), size_of(array.element)));
    return nullptr;
  };
  const Value end = ir_.binary(LLVMAdd, ir_.resize(access.index, 64), Ir::lanes_of(items));
  const Value fits = ir_.compare(LLVMIntULE, end, ir_.resize(array.length, 64));
  ir_.choose(ir_.both(all_lanes(ir_, access.mask), fits), consecutive, scattered, Odds::Likely);
}

// Each lane's item is one or more elements. They pass through memory, which costs less than extracting them.
void LaneMemory::scatter_items(const LaneAccess& access, Value items, Value lanes) {
  const Array& array = access.array;
  const u32 size = size_of(array.element);
  const u32 elements = Ir::lanes_of(items) / width_;
  const Value table = elements == 1 ? frame_.lane_buffer(1) : frame_.item_buffer();
  const IrType item = ir_.integer(8 * size * elements);
  ir_.store(spread(access.index, access.stride), frame_.lane_buffer(0), 64);
  ir_.store(items, table, 64);
  const auto store_lane = [&](Value lane) {
    const Value place = ir_.resize(lane, 64);
    const Value index = ir_.load(ir_.integer(32), ir_.offset(frame_.lane_buffer(0), ir_.integer(32), place));
    const Value bits =
        ir_.load(item, ir_.offset(table, ir_.integer(8), ir_.binary(LLVMMul, place, size * elements)), size);
    for (const Value load : {index, bits}) LLVMSetVolatile(load, 1);
    tagged(ir_, array, ir_.store(bits, address_of(ir_, array, index), size));
  };
  if (lanes != nullptr) return for_each_bit(mask_bits(ir_, lanes), store_lane);
  for (u32 lane = 0; lane < width_; ++lane) store_lane(ir_.word(lane));
}

void LaneMemory::for_each_bit(Value bits, const std::function<void(Value lane)>& body) {
  ir_.when(ir_.compare(LLVMIntNE, bits, u64{0}), [&] {
    const Value backward = ir_.repeat(bits, [&](Value remaining, Value& again) {
      body(ir_.intrinsic("cttz", {remaining, ir_.truth(true)}));
      const Value rest = ir_.binary(LLVMAnd, remaining, ir_.binary(LLVMSub, remaining, 1));
      again = ir_.compare(LLVMIntNE, rest, u64{0});
      return rest;
    });
    ir_.hint_loop(backward, "llvm.loop.unroll.disable");
  });
}

}  // namespace lockstep::cpu
