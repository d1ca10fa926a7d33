// The base of back ends whose memory is the host's. A subclass adds `traits`, `compile`, `load` and `launch`.
#pragma once

#include <lockstep/backend.h>

#include "support/thread_pool.h"

namespace lockstep::runtime {

class SubmissionQueue;

class HostBackend : public backend::Backend {
 public:
  /// `threads` is as for `ThreadPool`.
  explicit HostBackend(u32 threads);
  ~HostBackend() override;

  std::unique_ptr<backend::Memory> allocate(u64 bytes) override;
  backend::Memory* address_space() override;
  bool shares_host_memory() const override { return true; }
  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override;
  std::unique_ptr<backend::Pending> start(std::span<const backend::Command> commands,
                                          backend::Receipt& receipt) override;

  /// Where a range starts. It is aligned for its elements alone, and the bytes around it may be unmapped.
  static std::byte* pointer_to(const backend::Range& range) {
    const u64 address = range.memory != nullptr ? range.memory->address() + range.offset : 0;
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

 protected:
  /// Zeroes the `out` and `scratch` buffers and runs the program; throws for a trap or an interruption. The
  /// thread is in the default float mode. Several threads may be in here at once.
  virtual void launch(const backend::Launch& launch) = 0;

  /// Uses the pool if the range is large.
  void zero(const backend::Range& range);
  ThreadPool& pool() { return pool_; }

 private:
  void execute(std::span<const backend::Command> commands, backend::Receipt& receipt);
  template <class Body>
  void for_each_piece(u64 bytes, const Body& body);
  void fill(const backend::Fill& command);
  void copy(std::byte* to, const std::byte* from, u64 bytes);

  backend::Memory whole_memory_;
  ThreadPool pool_;
  PerProcess<SubmissionQueue> queue_;
};

}  // namespace lockstep::runtime
