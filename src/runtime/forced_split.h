// The grid split for one kernel, on a device that is open already.
#pragma once

#include <lockstep/device.h>

namespace lockstep::runtime {

/// `Device::load`, as if the device had `DeviceOptions::split_grid_barriers`.
Kernel load_split(const Device& device, const Program& program);

}  // namespace lockstep::runtime
