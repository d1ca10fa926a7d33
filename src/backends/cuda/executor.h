// Turns commands into work on the stream, with as few waits as their meaning allows.
//
// Small reads land in a pinned mailbox and are handed over after the one wait at the end. A launch that may
// trap is waited for only if something other than small reads follows it, since that must then be skipped.
// One that has checks goes through the queue, so that later launches skip themselves.
#pragma once

#include "backends/cuda/allocator.h"
#include "backends/cuda/queue.h"
#include "backends/cuda/staging.h"

namespace lockstep::cuda {

/// One thread at a time may use it, with the context current. It allocates nothing once warm.
class Executor {
 public:
  /// `threads` bounds those that copy large transfers.
  Executor(const Stream& stream, Allocator& allocator, Queue& queue, u32 threads);

  /// As `Backend::submit`. Unless it is interrupted, the GPU has finished with the commands however it ends.
  /// The GPU never writes to the caller's host memory itself.
  void run(std::span<const backend::Command> commands, backend::Receipt& receipt);

  /// Whether the GPU can finish this command with no more help from the host.
  static bool is_autonomous(const backend::Command& command);
  /// Queues autonomous commands, records the event after them, and does not wait.
  void enqueue(std::span<const backend::Command> commands, const Event& done);

 private:
  struct Letter {
    std::byte* to;
    const std::byte* from;  ///< In the mailbox.
    u64 bytes;
  };

  void issue(const backend::Fill& fill);
  void issue(const backend::Upload& upload);
  void issue(const backend::Launch& launch);
  void issue(const backend::Copy& copy);
  void issue(const backend::Read& read);
  void issue_all(std::span<const backend::Command> commands);

  /// Whether the command might have an effect after the failure of an earlier one.
  bool must_wait_before(const backend::Command& command) const;
  /// Waits, delivers the reads in the mailbox, and throws if a launch failed.
  void settle();
  /// Forgets the undelivered reads after a failure, and waits unless the failure was an interruption.
  void give_up() noexcept;
  /// Waits for the launches of an interrupted run, and clears what a failed run left in the two words.
  void recover();

  const Stream& stream_;
  Queue& queue_;
  const Driver& cuda_ = driver();
  Staging staging_;
  PinnedMemory mailbox_;
  PinnedMemory trap_word_;
  DeviceMemory barrier_word_;
  DeviceMemory nowhere_;  ///< What an empty buffer points to, and a halt word that nobody reads.

  backend::Receipt* receipt_ = nullptr;
  std::vector<Letter> letters_;
  u64 mailbox_used_ = 0;
  const Module* unchecked_ = nullptr;  ///< The last launch, if it may trap and has not been waited for.
  std::size_t letters_before_unchecked_ = 0;  ///< Or before the first launch in the queue that may fail.
  bool are_words_clear_ = false;
  bool has_only_transfers_ = false;  ///< Whether the stream is known to hold nothing that can take long.
};

}  // namespace lockstep::cuda
