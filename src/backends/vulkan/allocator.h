// Device memory. A driver allocates slowly, and perhaps only 4,096 times, so small blocks share a slab and
// released ones are kept for reuse.
#pragma once

#include <map>
#include <mutex>

#include "backends/vulkan/context.h"

namespace lockstep::vulkan {

/// A buffer with memory of its own.
class Slab {
 public:
  enum class Place : u8 {
    Device,
    Host,        ///< Mapped, and quick for the host to read.
    NearDevice,  ///< Mapped, and if possible quick for the device to read.
  };

  /// If too little is free, throws `Error` and leaves the device working.
  Slab(const Context& context, u64 bytes, Place place);

  VkBuffer buffer() const { return buffer_.get(); }
  u64 address() const { return address_; }
  std::byte* data() const { return data_; }

 private:
  struct Uncount {
    void operator()(std::atomic<u32>* allocations) const { --*allocations; }
  };

  std::unique_ptr<std::atomic<u32>, Uncount> counted_in_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  u64 address_ = 0;
  std::byte* data_ = nullptr;
};

struct Block {
  std::shared_ptr<const Slab> slab;
  u64 offset = 0;
  u64 bytes = 0;
};

class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context) {}

  /// At least `bytes`, and whole words.
  Block acquire(u64 bytes);
  /// A command that still uses the block ends before the next one starts.
  void release(Block block) noexcept;
  /// Gives the large blocks that are kept for reuse back to the driver.
  void release_idle_slabs();

 private:
  Block carve(u64 bytes);

  const Context& context_;
  std::mutex mutex_;
  Block unused_;  ///< The rest of the newest slab for small blocks.
  std::multimap<u64, Block> idle_;
  u64 idle_large_bytes_ = 0;
};

/// A block that is held for as long as this lasts.
class DeviceMemory final : public backend::Memory {
 public:
  DeviceMemory(Allocator& allocator, u64 bytes) : allocator_(allocator), block_(allocator.acquire(bytes)) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override { allocator_.release(std::move(block_)); }

  u64 address() const override { return block_.slab->address() + block_.offset; }
  const Block& block() const { return block_; }

 private:
  Allocator& allocator_;
  Block block_;
};

}  // namespace lockstep::vulkan
