// Strong components, for the calls that build on them.
#pragma once

#include "library/graph/engine.h"

namespace lockstep::graph {

/// Records kernels/tarjan.lk, on a device that runs serial steps. It takes `Role::Stack` and `Role::Work3`.
void record_tarjan(Call& call, const View& view, const Buffer<u32>& labels,
                   const Buffer<u32>& finish_order = {});

}  // namespace lockstep::graph
