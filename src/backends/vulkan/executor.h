// Runs command lists. Two batches take turns, so the host fills or empties the staging memory of one while
// the device works on the other.
#pragma once

#include "backends/vulkan/batch.h"
#include "support/thread_pool.h"

namespace lockstep::vulkan {

/// One thread at a time may use it.
class Executor {
 public:
  /// `threads` is as for `ThreadPool`.
  Executor(const Context& context, const Layout& layout, u32 threads);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// As `Backend::submit`. If a wait is interrupted, what was sent runs on, and the next call waits for it.
  void run(std::span<const backend::Command> commands, backend::Receipt* receipt = nullptr);

 private:
  void issue(const backend::Fill& fill);
  void issue(const backend::Upload& upload);
  void issue(const backend::Launch& launch);
  void issue(const backend::Copy& copy);
  void issue(const backend::Read& read);
  void fill_by_copies(const backend::Range& to, u64 pattern);
  void dispatch(const Pipeline& pipeline, Extent groups, std::span<u32> arguments);
  void dispatch_once(const Pipeline& pipeline, Extent blocks, std::span<const u32> arguments);
  void copy_on_host(std::byte* to, const std::byte* from, u64 bytes);

  /// The batch to record into.
  Batch& batch_with_room(u64 staging_bytes = 0);
  void wait_for(Batch& batch);
  /// Waits for a batch, and delivers its letters unless a launch has failed.
  void retire(Batch& batch);
  /// The same for all that has been issued.
  void settle();
  void throw_if_failed();
  void abandon() noexcept;
  void leave_running() noexcept;
  void finish_interrupted_work();

  const Context& context_;
  const Layout& layout_;
  ThreadPool pool_;
  Slab status_;
  std::optional<Slab> local_arrays_;  ///< The pool that spirv.h describes.
  std::array<Batch, 2> batches_;
  std::size_t current_ = 0;
  backend::Receipt* receipt_ = nullptr;
  bool is_interrupted_ = false;
  const Pipeline* unchecked_ = nullptr;  ///< Its launch may have failed, so only reads may follow.
};

}  // namespace lockstep::vulkan
