#include "runtime/growing_lists.h"

#include "ir/signature.h"
#include "runtime/host_vector.h"

namespace lockstep::runtime {

std::span<std::byte> add_host_list(Results& results, const Program& program, SymbolId list, u64 length,
                                   std::span<const std::byte> first) {
  HostVector made = make_host_vector(program.parameters()[list].type, length, first);
  const ArrayParameter* const array = Signature::of(program).array(list);
  const u64 items = array != nullptr ? made.bytes.size() / array->element.bytes() : length;
  Access::add_result(results, list, std::move(made.vector),
                     {.axes = 1, .extents = {static_cast<u32>(items)}});
  return made.bytes.subspan(first.size());
}

backend::Range GrowingLists::make_room(SymbolId list, u64 elements) {
  const Symbol& parameter = kernel_.program.parameters()[list];
  const u64 length = call_.bindings[list].value + elements;
  buffer_bytes(subject_of(parameter), parameter.type, length);
  return call_.buffer(list) != nullptr ? grow_on_device(list, length) : grow_on_host(list, length);
}

// A list that has grown once gets room to double, so that many launches take linear time in all. Only the
// longest buffer on that memory may grow into the room.
backend::Range GrowingLists::grow_on_device(SymbolId list, u64 length) {
  const AnyBuffer& given = *call_.buffer(list);
  const backend::Range old = Access::range(given);
  const u64 bytes = length * size_of(given.type());
  if (old.bytes != 0) {
    const Allocation& allocation = *Access::allocation(given);
    u64 end = old.offset + old.bytes;
    if (allocation.list_end && old.offset + bytes <= allocation.list_room &&
        allocation.list_end->compare_exchange_strong(end, old.offset + bytes)) {
      Access::add_list(results_, list, Access::buffer(allocation, given.type(), old.offset, length));
      return {old.memory, old.offset + old.bytes, bytes - old.bytes};
    }
  }
  const u64 room = bytes == old.bytes ? bytes : std::max(bytes, 2 * old.bytes);
  const std::shared_ptr<backend::Memory> memory = kernel_.device->allocate(room);
  const Allocation allocation{.device = kernel_.device,
                              .owner = memory,
                              .memory = memory.get(),
                              .list_end = std::make_shared<std::atomic<u64>>(bytes),
                              .list_room = room};
  Access::add_list(results_, list, Access::buffer(allocation, given.type(), 0, length));
  if (old.bytes != 0) transfers_.emplace_back(backend::Copy{{memory.get(), 0, old.bytes}, old});
  return {memory.get(), old.bytes, bytes - old.bytes};
}

backend::Range GrowingLists::grow_on_host(SymbolId list, u64 length) {
  const auto* const given = call_.get<HostSpan>(list);
  const std::span<const std::byte> old = given != nullptr ? given->bytes : std::span<const std::byte>();
  const std::span<std::byte> room = add_host_list(results_, kernel_.program, list, length, old);
  DeviceState& device = *kernel_.device;
  if (room.empty()) return {};
  if (device.shares_host_memory)
    return {device.address_space, reinterpret_cast<u64>(room.data()), room.size()};
  const backend::Range range =
      borrowed_.emplace_back(BlockCache::take(device, room.size(), false)).range(0, room.size());
  transfers_.emplace_back(backend::Read{room.data(), range});
  return range;
}

void GrowingLists::finish() {
  if (!transfers_.empty()) kernel_.device->submit(transfers_);
  for (Block& block : borrowed_) BlockCache::keep(*kernel_.device, std::move(block));
}

}  // namespace lockstep::runtime
