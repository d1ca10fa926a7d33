// Runs LLVM's passes by name. `LLVMRunPasses` does the same, but it knows every pass, and so would have the
// linker keep all of them.
#pragma once

#include <llvm-c/TargetMachine.h>

#include <string_view>

namespace lockstep::codegen {

/// `pipeline` is written as for `opt -passes`, with only the passes that pass_pipeline.cpp lists.
void run_pipeline(LLVMModuleRef module, LLVMTargetMachineRef machine, std::string_view pipeline);

}  // namespace lockstep::codegen
