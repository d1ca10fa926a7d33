// `auto`: the device that should finish first, start-up counted.
#pragma once

#include <lockstep/device.h>

namespace lockstep::driver {

/// `open_gpu` is called only once a GPU should pay for its start, and at most once. It throws `Error` if
/// there is none.
Device choose_device(const Device& cpu, const std::optional<Workload>& workload,
                     std::function<Device()> open_gpu);

}  // namespace lockstep::driver
