// A CPU's sort of keys without values.
#pragma once

#include "library/parallel/engine.h"

namespace lockstep::parallel {

/// The arguments have been checked, and are not empty. `sorted` may be `keys`.
void sort_in_buckets(Engine& engine, CommandList& list, const AnyBuffer& keys, const Buffer<u32>& count,
                     const AnyBuffer& sorted);

}  // namespace lockstep::parallel
