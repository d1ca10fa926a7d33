// Where LLVM cannot go on, it ends the process with a signal or with status 1.
#pragma once

namespace lockstep::codegen {

/// Has it call these instead, which must end the process. They hold for every user of LLVM in it, so this is
/// for programs and not for libraries. `out_of_memory` must not allocate.
void handle_fatal_errors(void (*out_of_memory)(), void (*fault)(const char* reason));

}  // namespace lockstep::codegen
