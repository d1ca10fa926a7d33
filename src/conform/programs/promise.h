// Tells a program that a device may be held to from one that has several right answers.
#pragma once

#include <lockstep/device.h>

#include "conform/trial.h"

namespace lockstep::conform {

/// Shrinking makes loops that never end. Random programs need less than this.
inline constexpr u64 shrinking_step_budget = 4'000'000;

/// Whether `expected`, the interpreter's answer, is the only right one: the trial has no race, and depends
/// neither on the order of its atomics nor on the size of a resident launch.
bool keeps_promise(const Device& interpreter, const Trial& trial, const Outcome& expected);

}  // namespace lockstep::conform
