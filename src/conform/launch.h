// Launches over poisoned memory, with guard zones around every buffer.
#pragma once

#include <lockstep/device.h>

#include "conform/trial.h"

namespace lockstep::conform {

/// Fills guard zones, and results before the launch. No byte is 0, and they vary, so that a copy from one
/// guard zone to another shows.
std::vector<std::byte> poison(std::size_t bytes);

/// The arguments of a program's inputs, by name. They point into both.
std::vector<Argument> input_arguments(const Program& program, const ValueList& inputs);

/// Throws what the device throws, and C005 if it wrote to a guard zone or an `in` buffer.
ValueList launch(const Kernel& kernel, const ValueList& inputs, bool misaligned);

/// The outputs that `work` gives, or its trap, refusal or error, and the lines that it prints.
Outcome outcome_of(const std::function<ValueList()>& work);

Outcome run_trial(const Device& device, const Trial& trial);

}  // namespace lockstep::conform
