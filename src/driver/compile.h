// The choice of whether to optimize, for programs that are compiled without a device.
#pragma once

#include <lockstep/program.h>

namespace lockstep::driver {

/// What `compile` would give its device.
Program optimized_if_it_pays(const Program& program);

}  // namespace lockstep::driver
