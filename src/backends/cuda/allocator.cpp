#include "backends/cuda/allocator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/codes.h"

namespace lockstep::cuda {
namespace {

constexpr u64 smallest_step = 512;
constexpr u64 largest_step = u64{2} << 20;  // The GPU's page.

constexpr u64 padding = 16;  // Kernels read whole aligned words around a buffer's last bytes.

/// Few different sizes make reuse likely. The waste is at most an eighth.
u64 block_size(u64 bytes) {
  const u64 step = std::clamp(std::bit_floor(bytes) / 8, smallest_step, largest_step);
  // If the sum wraps, the driver gets the size as it is, and refuses it.
  return std::max(bytes, (bytes + padding + step - 1) / step * step);
}

}  // namespace

Allocator::~Allocator() {
  if (!is_forked()) free_idle_blocks();
}

Allocator::Block Allocator::acquire(u64 bytes) {
  const Current current(stream_.context());
  Block block{0, block_size(bytes)};
  const std::lock_guard lock(mutex_);
  if (const auto found = idle_.lower_bound(block.bytes);
      found != idle_.end() && found->first - block.bytes <= block.bytes / 4) {
    block = {found->second, found->first};
    idle_bytes_ -= block.bytes;
    idle_.erase(found);
    return block;
  }

  Status status = driver().allocate(&block.address, block.bytes);
  if (status != Status::Success && !idle_.empty()) {
    free_idle_blocks();
    status = driver().allocate(&block.address, block.bytes);
  }
  if (status == Status::Success) return block;

  // The driver calls an absurd size an invalid value.
  std::size_t free = 0;
  std::size_t total = 0;
  check(driver().free_memory(&free, &total), "allocate memory");
  if (status != Status::OutOfMemory && bytes <= free) throw_failure(status, "allocate memory");
  throw Error(
      codes::out_of_device_memory,
      fmt::format("the GPU has too little memory for {} bytes: {} of {} are free", bytes, free, total),
      "release buffers, work on a part of the data at a time, or use the device `cpu`.");
}

void Allocator::release(Block block) noexcept {
  if (is_forked()) return;
  const std::lock_guard lock(mutex_);
  idle_.emplace(block.bytes, block.address);
  idle_bytes_ += block.bytes;
  if (idle_bytes_ > idle_limit_) free_idle_blocks();
}

void Allocator::free_idle_blocks() noexcept {
  const Current current(stream_.context());
  driver().wait_for_stream(stream_.handle());
  for (const auto& [bytes, address] : idle_) driver().free(address);
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace lockstep::cuda
