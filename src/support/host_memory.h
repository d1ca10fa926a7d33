// Blocks of the host's memory, refused with a clear error where the system would kill the process later.
#pragma once

#include <lockstep/types.h>

#include <exception>
#include <span>

namespace lockstep {

/// The memory of the machine, or the limit of this process's control group if that is less.
u64 host_memory_bytes();

/// Throws `Error` if this much more memory is not free. Costs nothing for small amounts.
void require_host_memory(u64 bytes);

/// Throws the `Error` for an allocation that failed.
[[noreturn]] void refuse_host_memory(u64 bytes);

/// Whether this says that the host has no more memory or threads to give, which is no fault of the work's.
bool is_host_exhausted(const std::exception& failure);

/// Asks for huge pages under the part of a large array that has not been touched yet.
void prefer_huge_pages(std::span<std::byte> bytes);

/// Zeroed memory, aligned to 64 bytes. A large block is on huge pages, and costs nothing until it is touched.
class HostBlock {
 public:
  HostBlock() = default;
  /// Throws `Error` if memory is short.
  explicit HostBlock(u64 bytes);
  HostBlock(HostBlock&& other) noexcept;
  HostBlock& operator=(HostBlock&& other) noexcept;
  ~HostBlock();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace lockstep
