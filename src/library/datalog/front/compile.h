// The front end: from a program's text to its rules in strata.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

Core compile_program(std::string source, const SourceOptions& options);

}  // namespace lockstep::datalog
