// Device memory. The driver takes up to milliseconds to allocate or free, so released blocks are kept for
// reuse. Reuse needs no wait: whatever still uses a block is earlier in the device's order than its next
// user. Only a block that was lent to another library is reused after a wait for all of the GPU's streams.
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
    bool was_lent = false;  ///< Another library's streams may still use it.
  };

  /// While one lives, this thread gets only new blocks.
  class NoReuse {
   public:
    NoReuse() { ++count_; }
    NoReuse(const NoReuse&) = delete;
    NoReuse& operator=(const NoReuse&) = delete;
    ~NoReuse() { --count_; }

    static bool applies() { return count_ != 0; }

   private:
    static inline thread_local u32 count_ = 0;
  };

  /// Keeps at most `idle_limit` bytes that nobody uses.
  Allocator(const Stream& stream, u64 idle_limit) : stream_(stream), idle_limit_(idle_limit) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() { free_idle_blocks(); }

  /// A block of a little more than `bytes`. If too little is free, throws `Error` and leaves the device
  /// working.
  Block acquire(u64 bytes);
  void release(Block block) noexcept;
  void free_idle_blocks() noexcept;

 private:
  std::optional<Block> take_idle(u64 bytes);

  const Stream& stream_;
  const u64 idle_limit_;
  std::mutex mutex_;
  std::multimap<u64, Block> idle_;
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
  void mark_lent() { block_.was_lent = true; }

 private:
  Allocator& allocator_;
  Allocator::Block block_;
};

}  // namespace lockstep::cuda
