// The classes of `\p{...}`.
#pragma once

#include "library/match/characters.h"

namespace lockstep::match {

/// The characters of a general category like `L` or `Lu`, of a script like `Greek`, or of `Any`.
std::optional<CharacterSet> unicode_class(std::string_view name);

}  // namespace lockstep::match
