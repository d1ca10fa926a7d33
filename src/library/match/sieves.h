// A sieve is a shift-or automaton over samples of the text. It has eight buckets, and each byte of a table's
// entry has a bit for each: 1 if no member of that bucket can have this sample at that distance from its
// start. The string sieve samples the low five bits of three bytes, which ignores case, at every second
// position. The two class sieves sample single bytes, at every position and at every fourth.
#pragma once

#include "library/match/anchors.h"

namespace lockstep::match {

inline constexpr u32 sieve_buckets = 8;
inline constexpr u32 string_sieve_bits = 15;

struct Sieve {
  std::vector<u64> table;                   ///< Empty if there are no members.
  std::vector<u8> buckets;                  ///< Of each member.
  std::array<u32, sieve_buckets> widths{};  ///< The bytes that all of a bucket's strings have.
};

/// The grams have at least two bytes.
Sieve make_string_sieve(std::span<const Gram> grams);
Sieve make_class_sieve(std::span<const ClassSamples> members, u32 stride);

/// The share of positions at which a piece of a word with this many bytes occurs in source code.
double share_of_a_gram(u32 width);

}  // namespace lockstep::match
