// Saved matchers of version 4 and pickles of version 1 hold patterns in an older dialect. There every
// character was a byte, laziness was ignored, `\s` had the vertical tab, and other dialects' forms were text.
#pragma once

#include <lockstep/match.h>

namespace lockstep::match {

/// A pattern that says what the old one meant. It is the same pattern unless today's reading differs.
Pattern rewrite_old_pattern(Pattern pattern);

}  // namespace lockstep::match
