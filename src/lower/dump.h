// Prints the rows of each stage, one a line, for `lockstep emit --after` and the tests of single passes.
// docs/cli.md explains the notation. Nothing reads it back.
#pragma once

#include "lower/stages.h"

namespace lockstep::lower {

std::string dump(const Source& source);
std::string dump(const Ssa& ssa);
std::string dump(const Predicated& code);
std::string dump(const Regions<Ssa>& regions);
std::string dump(const Regions<Predicated>& regions);

}  // namespace lockstep::lower
