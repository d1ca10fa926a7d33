// One command buffer, with the host-visible memory that its commands use.
#pragma once

#include <chrono>

#include "backends/vulkan/pipeline.h"

namespace lockstep::vulkan {

class Batch {
 public:
  static constexpr u64 staging_bytes = u64{16} << 20;

  /// Bytes that a `Read` has asked for, on their way through the staging memory.
  struct Letter {
    std::byte* to;
    const std::byte* from;
    u64 bytes;
    std::optional<u64> completes;  ///< On the last letter of a `Read`: all its bytes.
  };

  Batch(const Context& context, const Layout& layout);

  /// Whether one more command may be recorded, with this much staging memory.
  bool has_room(u64 bytes) const;
  /// Gives the offset in `staging()`.
  u64 take_staging(u64 bytes);
  const Slab& staging() const { return staging_; }

  /// Where to record a command that follows all earlier ones.
  VkCommandBuffer next_command();
  /// Binds the arguments that are not pushed.
  void bind_arguments(std::span<const u32> words);

  /// Starts what has been recorded, if anything.
  void send();
  /// Waits a few milliseconds for what was sent, if anything. If that has finished, gives true, and the batch
  /// is empty but for its letters.
  bool wait_briefly();
  bool is_running() const;
  /// Drops the letters, and the commands unless they were sent.
  void forget() noexcept;
  /// Drops everything. The queue must be idle.
  void abandon() noexcept;

  std::vector<Letter> letters;

 private:
  void clear() noexcept;
  void barrier(VkPipelineStageFlags later_stages, VkAccessFlags later_accesses);

  const Context& context_;
  const Layout& layout_;
  Slab staging_;
  Slab arguments_;
  Owned<VkDescriptorPool> descriptor_pool_;
  VkDescriptorSet descriptor_set_ = nullptr;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer command_buffer_ = nullptr;
  Owned<VkFence> fence_;
  u32 commands_ = 0;
  u64 staged_bytes_ = 0;
  u32 argument_bytes_ = 0;
  u32 sendings_ = 0;
  bool is_sent_ = false;
  std::chrono::steady_clock::time_point end_of_spin_;
};

}  // namespace lockstep::vulkan
