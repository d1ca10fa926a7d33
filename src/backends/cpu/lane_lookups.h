// A shuffle reads each lane of its result from a vector, at an index that may be known only at run time. LLVM
// spills the whole vector for every such read, 32 times for one shuffle, and its schedulers then take time
// with the square of those stores. This pass stores the vector once, and turns the reads into loads.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cpu {

/// After the optimizer, which makes one permutation of a shuffle whose indices turn out to be constants.
void load_looked_up_lanes(codegen::Ir& ir);

}  // namespace lockstep::cpu
