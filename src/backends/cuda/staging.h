// Large transfers between ordinary memory and the GPU.
//
// The GPU reaches only pinned memory, so each byte is also copied by the CPU, and one thread copies far
// slower than the bus. Here several threads each carry pieces through a pinned slot of their own: while some
// copy, the bus moves the others' pieces.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/stream.h"
#include "support/thread_pool.h"

namespace lockstep::cuda {

/// One thread at a time may use it. Transfers take their place in the stream's order.
class Staging {
 public:
  /// `threads` is as for `ThreadPool`. Pins nothing yet.
  Staging(const Stream& stream, u32 threads);

  /// Returns when `from` has been read, which may be before its bytes arrive. It cannot be interrupted, so
  /// wait for the stream first if it may hold more than transfers.
  void upload(Address to, std::span<const std::byte> from);
  /// Returns when the bytes have arrived.
  void read(std::span<std::byte> to, Address from);

 private:
  struct Slot {
    explicit Slot(const Stream& stream);

    PinnedMemory memory;
    Event last_use;
  };

  /// Calls `move(slot, offset, bytes)` for pieces that cover `bytes`.
  template <class Move>
  void in_pieces(u64 bytes, const Move& move);

  const Stream& stream_;
  ThreadPool pool_;
  std::vector<std::unique_ptr<Slot>>
      slots_;  ///< For each thread of the pool, made when it first takes a piece.
};

}  // namespace lockstep::cuda
