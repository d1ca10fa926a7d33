// Large inputs, made quickly and the same on every run.
#pragma once

#include <lockstep/types.h>

#include <functional>
#include <span>

#include "support/host_memory.h"

namespace bench {

/// Calls `body` on ranges that cover 0 to `count`, on all cores. For making and checking data.
void in_parallel(lockstep::u64 count,
                 const std::function<void(lockstep::u64 begin, lockstep::u64 end)>& body);

/// A hash of the index, since the standard engines are serial and would take longer than the GPU's whole
/// table.
inline lockstep::u64 random_bits(lockstep::u64 seed, lockstep::u64 index) {
  lockstep::u64 bits = ((seed << 40) + index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// 32-bit words in huge pages, so that a peer's data is laid out as well as a device's buffers are.
class Words {
 public:
  Words() = default;
  explicit Words(std::size_t count) : block_(count * sizeof(lockstep::u32)) {}

  /// For results, so that one that was never written shows.
  static Words poisoned(std::size_t count);
  static Words random(std::size_t count, lockstep::u64 seed);
  /// The bits of floats between 0 and 1.
  static Words random_floats(std::size_t count, lockstep::u64 seed);

  std::span<std::byte> bytes() const { return block_.bytes(); }
  std::span<lockstep::u32> span() const {
    return {reinterpret_cast<lockstep::u32*>(bytes().data()), bytes().size() / sizeof(lockstep::u32)};
  }
  lockstep::u32 operator[](std::size_t index) const { return span()[index]; }

 private:
  lockstep::HostBlock block_;
};

}  // namespace bench
