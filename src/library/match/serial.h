// The plain checker. It works on each pattern's tree, with no automaton, filter or window, and takes
// quadratic time or worse.
#pragma once

#include <lockstep/match.h>

namespace lockstep::match::serial {

std::vector<Match> ends(std::span<const Pattern> patterns, std::span<const std::string> files);
std::vector<Span> spans(std::span<const Pattern> patterns, std::span<const std::string> files);

}  // namespace lockstep::match::serial
