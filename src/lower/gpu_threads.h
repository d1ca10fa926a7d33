// How a GPU's threads take a program's invocations, whichever driver runs them.
#pragma once

#include "lower/predicate.h"

namespace lockstep::lower {

/// Of a program that is launched. The step of a grid split has two more than the kernel as written.
inline constexpr u32 most_parameters = limits::parameters + 2;

/// The program in SSA form, with its accesses in bounds and its loops to unroll marked.
ProgramData analyse_for_gpu(const ProgramData& program);

/// How many invocations along x a block should run, whatever their workgroups, or 0 for one workgroup.
u32 merged_invocations(const ProgramData& program);

/// A short kernel without loops waits for memory, so it gains from more loads in flight for each thread. It
/// is merged to `streaming_invocations`, which `streaming_threads` share.
inline constexpr u32 streaming_threads = 256;
inline constexpr u32 streaming_invocations = 4 * streaming_threads;

Predicated streaming_code(const ProgramData& program);

}  // namespace lockstep::lower
