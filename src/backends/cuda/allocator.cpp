#include "backends/cuda/allocator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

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

Allocator::Block Allocator::acquire(u64 bytes) {
  const Current current(stream_.context());
  Block block{0, block_size(bytes)};
  if (const std::optional<Block> idle = take_idle(block.bytes)) {
    try {
      if (idle->was_lent) stream_.context().wait_for_all_streams();
    } catch (...) {
      release(*idle);
      throw;
    }
    return {idle->address, idle->bytes};
  }

  const OutsideCapture outside(stream_.context());
  Status status = driver().allocate(&block.address, block.bytes);
  if (status == Status::OutOfMemory) {
    free_idle_blocks();
    stream_.context().finish_abandoned_work();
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

std::optional<Allocator::Block> Allocator::take_idle(u64 bytes) {
  if (NoReuse::applies()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto found = idle_.lower_bound(bytes);
  if (found == idle_.end() || found->first - bytes > bytes / 4) return std::nullopt;
  idle_bytes_ -= found->first;
  return idle_.extract(found).mapped();
}

void Allocator::release(Block block) noexcept {
  if (is_forked()) return;
  {
    const std::lock_guard lock(mutex_);
    idle_.emplace(block.bytes, block);
    idle_bytes_ += block.bytes;
    if (idle_bytes_ <= idle_limit_) return;
  }
  free_idle_blocks();
}

void Allocator::free_idle_blocks() noexcept {
  if (is_forked()) return;
  std::unique_lock lock(mutex_);
  std::multimap<u64, Block> blocks = std::exchange(idle_, {});
  idle_bytes_ = 0;
  lock.unlock();
  // `cuMemFree` waits for the work that is running on any stream, so also for a borrower's.
  stream_.context().release([blocks = std::move(blocks)] {
    for (const auto& [bytes, block] : blocks) driver().free(block.address);
  });
}

}  // namespace lockstep::cuda
