// One launch of a kernel that accumulates or appends.
//
// The lowered kernel runs with the memory that earlier launches suggest. If that was too little, the inputs
// that it changed are put back and it runs again with more. Only then do further launches change the targets.
#pragma once

#include "runtime/deferred_kernel.h"
#include "runtime/recording.h"

namespace lockstep::runtime {

/// Waits for all of it. `list_room` is needed only if the kernel has lists.
void run_deferred(const KernelState& kernel, const backend::Launch& launch, const ListRoom& list_room);

}  // namespace lockstep::runtime
