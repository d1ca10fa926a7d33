// The random numbers of `std/random`, on the host and with the same bits. docs/random.md defines each draw.
#pragma once

#include <lockstep/types.h>

#include <concepts>

namespace lockstep {

/// One block of Philox4x32-10.
std::array<u32, 4> philox(std::array<u32, 4> counter, std::array<u32, 2> key);

class HostRandom {
 public:
  HostRandom(u64 seed, u64 stream) : seed_(seed), stream_(stream) {}

  u32 bits();
  u64 bits64();

  /// In [0, 1). `T` is `f32` or `f64`.
  template <std::floating_point T = f32>
  T uniform();
  /// With a mean of 0 and a variance of 1.
  template <std::floating_point T = f32>
  T normal();

  /// In [0, n), or 0 if `n` is 0. A bound of 64 bits draws as a `u64` does, and any other as a `u32`.
  template <std::unsigned_integral T>
  T below(T n) {
    return static_cast<T>(sizeof(T) == sizeof(u64) ? below64(n) : below32(static_cast<u32>(n)));
  }

 private:
  u32 below32(u32 n);
  u64 below64(u64 n);

  u64 seed_;
  u64 stream_;
  u64 position_ = 0;  // The words that have been drawn.
  std::array<u32, 4> block_{};
};

}  // namespace lockstep
