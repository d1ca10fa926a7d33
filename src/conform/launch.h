// Launches over poisoned memory, with guard zones around every buffer.
#pragma once

#include <lockstep/device.h>

#include "conform/trial.h"

namespace lockstep::conform {

/// Fills guard zones, and results before the launch. As a number of any type it is neither 0 nor a NaN.
inline constexpr std::byte poison{0xA5};

/// Throws what the device throws, and C005 if it wrote to a guard zone or an `in` buffer.
ValueList launch(const Kernel& kernel, const ValueList& inputs, bool misaligned);

/// The outputs that `work` gives, or its trap, refusal or error.
Outcome outcome_of(const std::function<ValueList()>& work);

Outcome run_trial(const Device& device, const Trial& trial);

}  // namespace lockstep::conform
