// A Vyre program as a kernel in Lockstep's language. Running it parses that text, so `lockstep import` prints
// just what runs, and nothing after the parser knows of Vyre.
#pragma once

#include "formats/vyre/syntax.h"

namespace lockstep::vyre {

/// The module must have passed `check`.
std::string translate(const Module& module);

}  // namespace lockstep::vyre
