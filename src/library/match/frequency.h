// Guesses at how often bytes occur in source code and prose. They steer choices that change no result.
#pragma once

#include "library/match/syntax.h"

namespace lockstep::match {

/// The share of a text's bytes that are this one, or are among these.
double frequency(u8 byte);
double frequency(const ByteSet& bytes);

/// How often this byte, in either case, continues a string that has matched so far.
double commonness(u8 byte);
double commonness_after(u8 before, u8 byte);

}  // namespace lockstep::match
