// The passes that CUDA and Vulkan share. They map invocations to a GPU's threads: normally one to one, with a
// subgroup as a warp and a workgroup as a block.
//
// A short kernel without loops spends its time waiting for memory. Such a streaming kernel is if-converted
// and runs several invocations on each thread, so that more loads are in flight.
#pragma once

#include "lower/pass_log.h"

namespace lockstep::lower {

/// Of a program that is launched. The step of a grid split has two more than the kernel as written.
inline constexpr u32 most_parameters = limits::parameters + 2;

/// The invocations of one block of a streaming kernel.
inline constexpr u32 streaming_invocations = 1024;

/// How many invocations along x a block should run, whatever their workgroups, or 0 for one workgroup.
u32 merged_invocations(const Source& source);

/// All that differs between GPUs and their drivers. The defaults are CUDA's.
struct GpuPlan {
  u32 merged_invocations = 0;       ///< The result of the function of that name, or 0 not to merge.
  bool has_subgroups_of_32 = true;  ///< Otherwise subgroup ops go through shared memory and barriers.
  bool needs_every_thread_at_barriers = false;
  bool may_stack_rows = true;
  bool cuts_loops = false;  ///< The driver may end a long loop early.
  bool trusts_nans = true;  ///< Every float op of a NaN gives a NaN, whatever the driver does to the code.

  bool streams() const { return merged_invocations == streaming_invocations; }
};

/// What each thread of a block runs.
struct ThreadProgram {
  Predicated code;
  u32 threads = 0;       ///< Of a block. With subgroup ops it is a whole number of subgroups.
  u32 stacked_rows = 1;  ///< A block takes this many workgroups along y.
  bool has_native_subgroups = false;
  bool may_lose_threads = false;        ///< Some threads may end while others go on to a barrier.
  bool barriers_order_buffers = false;  ///< A writable buffer may be accessed before a barrier.
  bool is_interleaved = false;          ///< A thread runs several invocations.
};

ThreadProgram lower_for_gpu(Source source, const GpuPlan& plan, const PassLog& log);

}  // namespace lockstep::lower
