// The routines' source, for the tools that look inside them. Front ends need only ir/maths.h.
#pragma once

#include "ir/maths.h"

namespace lockstep::maths {

/// Parses a kernel that may call any function of src/maths/*.lk.
Program parse_with_routines(std::string_view kernel);

}  // namespace lockstep::maths
