// Chooses the required literals of a regular expression: states of which every match passes one, and the few
// short strings that can be read from each. Where those are too many or too common, classes of bytes stand
// in.
#pragma once

#include "library/match/automaton.h"

namespace lockstep::match {

inline constexpr u32 widest_gram = 8;
/// Setting this bit makes the two cases of a letter one byte.
inline constexpr u8 case_bit = 0x20;

/// Up to `widest_gram` bytes, the first in the low bits.
struct Gram {
  u64 bytes;
  u32 width;
  std::optional<u8> before;  ///< The byte before it, where that is known.
};

inline constexpr u32 class_samples = 8;
inline constexpr u32 coarse_stride = 4;

/// What each of some consecutive stretches of `stride` bytes is made of.
using ClassSamples = std::array<ByteSet, class_samples>;

/// A guess at the share of positions that have such samples.
double share_of(const ClassSamples& samples, u32 stride);

struct Anchor {
  u32 state;
  std::vector<Gram> grams;  ///< With `case_bit` set in every byte.
  u32 stride = 0;           ///< 1 or `coarse_stride` if it has samples in place of grams.
  ClassSamples samples;
  double share = 0;          ///< A guess at the share of positions at which it is tried.
  bool starts_word = false;  ///< No byte of `\w` can come before it in its file.
};

struct Anchoring {
  std::vector<Anchor> anchors;
  u32 lead = 0;        ///< The most bytes of a match before its anchor, or `unbounded`.
  ByteSet lead_bytes;  ///< What those can be.
  double cost = 0;
};

// Costs are in the time that trying every position would take.
inline constexpr double cost_of_reading_all = 0.3;
inline constexpr double cost_of_the_fine_sieve = 1.5e-2;
inline constexpr double cost_of_the_coarse_sieve = 6e-3;
/// A member makes its bucket of a class sieve let more through for the others.
inline constexpr double cost_of_a_member = 1e-3;

/// The class sieves that a set runs.
struct SievesInUse {
  bool fine;
  bool coarse;
};

/// Empty where anchors would occur so often that reading every byte is cheaper.
std::optional<Anchoring> choose_anchors(const Automaton& automaton, const SievesInUse& in_use);

}  // namespace lockstep::match
