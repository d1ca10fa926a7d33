// Written apart from std/random.lk, so that the tests and the conformance suite can compare the two.
#include <lockstep/random.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/float_mode.h"
#include "text/maths_functions.h"

namespace lockstep {
namespace {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == sizeof(u64), u64, u32>;

template <class Word>
Word next_bits(HostRandom& random) {
  return static_cast<Word>(sizeof(Word) == sizeof(u64) ? random.bits64() : random.bits());
}

/// The C library's functions would give other bits.
template <class T>
T maths_function(std::string_view name, T x) {
  const u64 bits = maths::compute(*maths::function_named(name), type_of<T>, std::bit_cast<BitsOf<T>>(x));
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <class Word>
Word next_below(HostRandom& random, Word n) {
  while (true) {
    const auto product = static_cast<unsigned __int128>(next_bits<Word>(random)) * n;
    const auto lower = static_cast<Word>(product);
    if (lower >= n || lower >= (Word{0} - n) % n)
      return static_cast<Word>(product >> std::numeric_limits<Word>::digits);
  }
}

}  // namespace

std::array<u32, 4> philox(std::array<u32, 4> counter, std::array<u32, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const u64 first = u64{counter[0]} * 0xD2511F53;
    const u64 second = u64{counter[2]} * 0xCD9E8D57;
    counter = {static_cast<u32>(second >> 32) ^ counter[1] ^ key[0], static_cast<u32>(second),
               static_cast<u32>(first >> 32) ^ counter[3] ^ key[1], static_cast<u32>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

u32 HostRandom::bits() {
  if (position_ % 4 == 0) {
    const u64 number = position_ / 4;
    block_ = philox({static_cast<u32>(number), static_cast<u32>(number >> 32), static_cast<u32>(stream_),
                     static_cast<u32>(stream_ >> 32)},
                    {static_cast<u32>(seed_), static_cast<u32>(seed_ >> 32)});
  }
  return block_[position_++ % 4];
}

u64 HostRandom::bits64() {
  const u64 low = bits();
  return low | u64{bits()} << 32;
}

template <std::floating_point T>
T HostRandom::uniform() {
  constexpr int digits = std::numeric_limits<T>::digits;
  const auto numerator = next_bits<BitsOf<T>>(*this) >> (std::numeric_limits<BitsOf<T>>::digits - digits);
  return std::ldexp(static_cast<T>(numerator), -digits);
}

template <std::floating_point T>
T HostRandom::normal() {
  const DefaultFloatMode float_mode;
  const T fraction =
      std::ldexp(static_cast<T>(next_bits<BitsOf<T>>(*this) | 1), -std::numeric_limits<BitsOf<T>>::digits);
  const T radius = std::sqrt(-2 * maths_function("log", fraction));
  return radius * maths_function("cos", 2 * std::numbers::pi_v<T> * uniform<T>());
}

template f32 HostRandom::uniform<f32>();
template f64 HostRandom::uniform<f64>();
template f32 HostRandom::normal<f32>();
template f64 HostRandom::normal<f64>();

u32 HostRandom::below32(u32 n) { return next_below(*this, n); }

u64 HostRandom::below64(u64 n) { return next_below(*this, n); }

}  // namespace lockstep
