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
    return ir_.choose(
        all_lanes(ir_, access.mask), [&] { return whole(elements); },
        [&] { return frame_.unit.has_masks || size >= 4 ? masked() : at_edge(); });
  };
  ir_.choose(spans_inside(access, width_), inside, at_edge, Odds::Likely);
}

// Without mask registers a masked store may take forty operations, whatever its mask. So each register's
// worth of lanes first looks whether it needs one.
void LaneMemory::store_masked(const LaneAccess& access, Value elements, Value address) {
  const Array& array = access.array;
  const u32 size = size_of(array.element);
  const auto masked = [&](Value part, Value at, Value mask) {
    tagged(
        ir_, array,
        ir_.intrinsic("masked.store", {LLVMTypeOf(part), ir_.pointer()}, {part, at, ir_.word(size), mask}));
    return nullptr;
  };
  const u32 lanes = 4 * frame_.unit.lanes / size;
  if (frame_.unit.has_masks || lanes >= width_) {
    masked(elements, address, access.mask);
    return;
  }
  const Value bits = mask_bits(ir_, access.mask);
  for (u32 first = 0; first < width_; first += lanes) {
    const auto part_of = [&](Value vector) {
      return ir_.shuffle(vector, vector, lanes, [&](u32 i) { return first + i; });
    };
    const Value at = ir_.offset(address, u64{first} * size);
    const u64 all = ((u64{1} << lanes) - 1) << first;
    const Value own = ir_.binary(LLVMAnd, bits, all);
    const auto plain = [&] {
      tagged(ir_, array, ir_.store(part_of(elements), at, size));
      return nullptr;
    };
    const auto every_other_or = [&](u32 parity, const std::function<Value()>& otherwise) {
      const auto one_by_one = [&] {
        for (u32 lane = first + parity; lane < first + lanes; lane += 2)
          tagged(ir_, array,
                 ir_.store(ir_.lane(elements, ir_.word(lane)), ir_.offset(address, u64{lane} * size), size));
        return nullptr;
      };
      constexpr u64 even_lanes = 0x55555555;
      return ir_.choose(ir_.compare(LLVMIntEQ, own, all & (even_lanes << parity)), one_by_one, otherwise);
    };
    ir_.when(ir_.compare(LLVMIntNE, own, u64{0}), [&] {
      ir_.choose(ir_.compare(LLVMIntEQ, own, all), plain, [&] {
        const auto general = [&] { return masked(part_of(elements), at, part_of(access.mask)); };
        if (!access.may_alternate) return general();
        every_other_or(0, [&] { return every_other_or(1, general); });
        return nullptr;
      });
    });
  }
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
  std::vector<Value> joined;
  for (u32 i = 0; i < std::bit_ceil(count); ++i)
    joined.push_back(
        codegen::to_element(ir_, array.element, parts[std::min(i, count - 1)], array.is_buffer()));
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
    tagged(ir_, array,
           ir_.store(items, codegen::address_of(ir_, array, access.index), size_of(array.element)));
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
