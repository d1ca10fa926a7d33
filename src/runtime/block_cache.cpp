#include "runtime/block_cache.h"

#include <utility>

#include "runtime/state.h"
#include "support/fork.h"

namespace lockstep::runtime {

Block BlockCache::take(DeviceState& device, u64 bytes, bool is_zero) {
  if (bytes == 0) return {};
  {
    std::vector<Block>& blocks = device.idle_blocks.blocks_;
    const ForkSafeLock lock(device.idle_blocks.mutex_);
    auto best = blocks.end();
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      const bool suits = block->is_zero == is_zero && block->bytes >= bytes;
      if (suits && (best == blocks.end() || block->bytes < best->bytes)) best = block;
    }
    if (best != blocks.end()) {
      Block taken = std::move(*best);
      blocks.erase(best);
      return taken;
    }
  }
  Block made{device.allocate(bytes), bytes, is_zero};
  if (is_zero && !made.memory->starts_zeroed()) {
    const backend::Command clear = backend::Fill{made.range(0, bytes), 0, sizeof(u32)};
    device.submit({&clear, 1});
  }
  return made;
}

void BlockCache::keep(DeviceState& device, Block block) {
  if (block.bytes == 0) return;
  constexpr std::size_t most_blocks = 16;
  const u64 most_bytes = std::max(device.backend->traits().memory_bytes / 8, u64{1} << 26);
  std::vector<Block> dropped;  // Freed outside the lock.
  std::vector<Block>& blocks = device.idle_blocks.blocks_;
  const ForkSafeLock lock(device.idle_blocks.mutex_);
  blocks.push_back(std::move(block));
  u64 bytes = 0;
  for (const Block& kept : blocks) bytes += kept.bytes;
  while (blocks.size() > most_blocks || bytes > most_bytes) {
    bytes -= blocks.front().bytes;
    dropped.push_back(std::move(blocks.front()));
    blocks.erase(blocks.begin());
  }
}

bool BlockCache::drop_all() {
  std::vector<Block> dropped;
  const ForkSafeLock lock(mutex_);
  dropped.swap(blocks_);
  return !dropped.empty();
}

}  // namespace lockstep::runtime
