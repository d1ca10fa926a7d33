// A rough count of a launch's work, good enough to choose between devices that differ a hundredfold.
#pragma once

#include "runtime/call.h"

namespace lockstep::runtime {

/// `known_values` is room to work in.
Workload estimate(const Program& program, const Call& call, std::vector<std::optional<u64>>& known_values);

}  // namespace lockstep::runtime
