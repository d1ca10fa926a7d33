// Chooses the required literals of a regular expression: states of which every match passes one, and the few
// short strings that can be read from each.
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
};

struct Anchor {
  u32 state;
  std::vector<Gram> grams;  ///< With `case_bit` set in every byte.
};

struct Anchoring {
  std::vector<Anchor> anchors;
  u32 lead = 0;        ///< The most bytes of a match before its anchor, or `unbounded`.
  ByteSet lead_bytes;  ///< What those can be.
};

/// Empty where grams would occur so often that reading every byte is cheaper.
std::optional<Anchoring> choose_anchors(const Automaton& automaton);

/// A guess at how often this byte continues a string that has matched so far, in source code or prose.
double commonness(u8 byte);
double commonness_after(u8 before, u8 byte);

}  // namespace lockstep::match
