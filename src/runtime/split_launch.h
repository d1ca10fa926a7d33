// One launch of a program with grid barriers, as several launches of its step.
#pragma once

#include "runtime/call.h"

namespace lockstep::runtime {

struct Recording;

/// Borrows the state, and appends the fills that stand for the launch's zeroing. `call` then holds the
/// bindings of the step's first launch.
void prepare_split(Recording& recording, const KernelState& kernel);

/// Appends the launches of a prepared split.
void add_split_launches(Recording& recording, const KernelState& kernel);

/// Launches a step, as `first` is bound, until the program has ended, and gives the launches that it took.
/// `bindings` is room to work in.
u32 repeat_step(const DeviceState& device, const backend::Launch& first, u32 likely_launches,
                std::vector<backend::Binding>& bindings);

/// The number for the launch after this one.
u32 next_launch_number(u32 number);

/// Reads how many launches have stopped at a barrier. The program has ended once that is fewer than have run.
backend::Read read_stops(u32& stops, std::span<const backend::Binding> step_bindings);

}  // namespace lockstep::runtime
