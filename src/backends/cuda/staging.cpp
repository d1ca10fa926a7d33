#include "backends/cuda/staging.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lockstep::cuda {
namespace {

constexpr u32 most_threads = 12;  // Enough to fill a PCIe 5 link.
// Each piece costs the bus a few microseconds, which the largest hides. Smaller ones spread a short transfer.
constexpr u64 smallest_piece = u64{256} << 10;
constexpr u64 largest_piece = u64{2} << 20;

}  // namespace

Staging::Slot::Slot(const Stream& stream) : memory(stream, largest_piece), last_use(stream) {}

Staging::Staging(const Stream& stream, u32 threads)
    : stream_(stream),
      pool_(std::min(threads == 0 ? available_threads() : threads, most_threads)),
      slots_(pool_.size()) {}

template <class Move>
void Staging::in_pieces(u64 bytes, const Move& move) {
  const u64 piece = std::clamp(std::bit_floor(bytes / pool_.size() / 2), smallest_piece, largest_piece);
  const auto carry = [&](u64 begin, u64 end, u32 worker) {
    const Current current(stream_.context());
    if (!slots_[worker]) slots_[worker] = std::make_unique<Slot>(stream_);
    for (u64 offset = begin; offset < end; offset += piece) {
      move(*slots_[worker], offset, std::min(piece, end - offset));
    }
  };
  pool_.parallel_for(bytes, carry, {.grain = piece, .is_long = bytes >= largest_piece});
}

void Staging::upload(Address to, std::span<const std::byte> from) {
  in_pieces(from.size(), [&](const Slot& slot, u64 offset, u64 bytes) {
    slot.last_use.wait_for_transfer();
    std::memcpy(slot.memory.data(), from.data() + offset, bytes);
    check(driver().upload(to + offset, slot.memory.data(), bytes, stream_.handle()), "receive data");
    slot.last_use.record();
  });
}

void Staging::read(std::span<std::byte> to, Address from) {
  // Only this thread can be interrupted, so it waits for the kernels alone.
  stream_.wait();
  in_pieces(to.size(), [&](const Slot& slot, u64 offset, u64 bytes) {
    check(driver().read(slot.memory.data(), from + offset, bytes, stream_.handle()), "send data");
    slot.last_use.record();
    slot.last_use.wait_for_transfer();
    std::memcpy(to.data() + offset, slot.memory.data(), bytes);
  });
}

}  // namespace lockstep::cuda
