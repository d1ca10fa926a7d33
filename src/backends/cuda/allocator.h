// Device memory. The driver takes up to milliseconds to allocate or free, so released blocks are kept for
// reuse. Reuse needs no wait: whatever still uses a block is earlier on the one stream than its next user.
#pragma once

#include <lockstep/backend.h>

#include <map>
#include <mutex>

#include "backends/cuda/stream.h"

namespace lockstep::cuda {

class Allocator {
 public:
  struct Block {
    Address address = 0;
    u64 bytes = 0;
  };

  /// Keeps at most `idle_limit` bytes that nobody uses.
  Allocator(const Stream& stream, u64 idle_limit) : stream_(stream), idle_limit_(idle_limit) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  /// A block of a little more than `bytes`. If too little is free, throws `Error` and leaves the device
  /// working.
  Block acquire(u64 bytes);
  void release(Block block) noexcept;

 private:
  void free_idle_blocks() noexcept;

  const Stream& stream_;
  const u64 idle_limit_;
  std::mutex mutex_;
  std::multimap<u64, Address> idle_;
  u64 idle_bytes_ = 0;
};

/// A block that is held for as long as this lasts.
class DeviceMemory final : public backend::Memory {
 public:
  DeviceMemory(Allocator& allocator, u64 bytes) : allocator_(allocator), block_(allocator.acquire(bytes)) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override { allocator_.release(block_); }

  u64 address() const override { return block_.address; }

 private:
  Allocator& allocator_;
  Allocator::Block block_;
};

}  // namespace lockstep::cuda
