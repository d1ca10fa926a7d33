// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <lockstep/types.h>

#include <initializer_list>

namespace lockstep::conform {

/// SplitMix64. Never draw twice among the arguments of one call or the operands of one operator: C++ leaves
/// their order open. The elements of a braced list are safe.
class Random {
 public:
  /// Streams with different names are independent.
  Random(u64 seed, std::string_view name) : state_(seed) {
    for (const char letter : name) state_ = next() ^ static_cast<u8>(letter);
  }

  u64 next() {
    u64 mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  /// 0 if `limit` is 0.
  u32 below(u64 limit) { return static_cast<u32>(((next() >> 32) * limit) >> 32); }
  /// Both ends included.
  u32 between(u32 low, u32 high) { return low + below(u64{high} - low + 1); }
  bool percent(u32 chance) { return below(100) < chance; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class Range>
  auto pick(const Range& choices) {
    return choices[below(choices.size())];
  }

 private:
  u64 state_;
};

}  // namespace lockstep::conform
