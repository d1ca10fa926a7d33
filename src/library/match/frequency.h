// Guesses at how often bytes occur in source code and prose. They steer choices that change no result.
#pragma once

#include "library/match/syntax.h"

namespace lockstep::match {

/// The share of a text's bytes that are this one, or are among these.
double frequency(u8 byte);
double frequency(const ByteSet& bytes);
/// The share of positions at which these three to eight small letters, the first in the low bits, occur as a
/// part of a common word.
double frequency_in_words(u64 bytes);

/// How often this byte, in either case, continues a string that has matched so far.
double commonness(u8 byte);
double commonness_after(u8 before, u8 byte);

}  // namespace lockstep::match
