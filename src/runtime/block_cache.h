// Device memory that launches which accumulate or append have used, kept for the next ones. Planes come back
// as zeros, so a launch that finds them here need not clear them.
#pragma once

#include <lockstep/backend.h>

#include <mutex>

namespace lockstep::runtime {

struct DeviceState;

struct Block {
  backend::Range range(u64 offset, u64 size) const { return {memory.get(), offset, size}; }

  std::shared_ptr<backend::Memory> memory;
  u64 bytes = 0;
  bool is_zero = false;
};

/// Where a launch gets its blocks, and leaves them for the next.
class BlockSource {
 public:
  virtual ~BlockSource() = default;
  virtual Block take(u64 bytes, bool is_zero) = 0;
  virtual void keep(Block block) = 0;
};

class BlockCache {
 public:
  /// At least this many bytes, of a kept block whose `is_zero` is the one asked for, or else of a new one.
  static Block take(DeviceState& device, u64 bytes, bool is_zero);
  /// The oldest blocks make way once there are many, or they hold an eighth of the device's memory.
  static void keep(DeviceState& device, Block block);

  /// Whether it held any.
  bool drop_all();

 private:
  std::mutex mutex_;
  std::vector<Block> blocks_;  // The oldest first.
};

/// The cache of a device.
class CachedBlocks final : public BlockSource {
 public:
  explicit CachedBlocks(DeviceState& device) : device_(device) {}

  Block take(u64 bytes, bool is_zero) override { return BlockCache::take(device_, bytes, is_zero); }
  void keep(Block block) override { BlockCache::keep(device_, std::move(block)); }

 private:
  DeviceState& device_;
};

}  // namespace lockstep::runtime
