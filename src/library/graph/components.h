// Strong components, for the calls that build on them.
#pragma once

#include "library/graph/engine.h"

namespace lockstep::graph {

/// Records kernels/tarjan.lk, on a device that runs serial steps. It takes `Role::Stack` and `Role::Work3`.
void record_tarjan(Call& call, const View& view, const Buffer<u32>& labels,
                   const Buffer<u32>& finish_order = {});

/// Writes each node's label, and waits. It leaves `Role::Labels` alone.
void label_strong_components(Call& call, const Buffer<u32>& labels);

}  // namespace lockstep::graph
