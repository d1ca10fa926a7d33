#include "backends/cpu/loaded_code.h"

#include <lockstep/error.h>

#include <system_error>

#include "backends/llvm/target.h"
#include "support/host_memory.h"

namespace lockstep::cpu {

LoadedCode::LoadedCode(std::span<const std::byte> object_file) {
  codegen::register_targets();
  LLVMOrcLLJITRef jit = nullptr;
  codegen::check(LLVMOrcCreateLLJIT(&jit, nullptr));
  jit_.reset(jit);
  // The cause of a failed link goes here, or else to standard error. The lookup says only that it failed.
  LLVMOrcExecutionSessionSetErrorReporter(
      LLVMOrcLLJITGetExecutionSession(jit),
      [](void* text, LLVMErrorRef error) { *static_cast<std::string*>(text) = codegen::take_text(error); },
      &link_error_);
  LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      reinterpret_cast<const char*>(object_file.data()), object_file.size(), entry_name);
  codegen::check(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), copy));
  LLVMOrcExecutorAddress address = 0;
  if (LLVMErrorRef error = LLVMOrcLLJITLookup(jit, &address, entry_name)) {
    const std::string failure = codegen::take_text(error);
    if (link_error_ == std::generic_category().message(ENOMEM)) refuse_host_memory(object_file.size());
    throw InternalError("LLVM: " + failure + " " + link_error_);
  }
  entry_ = reinterpret_cast<Entry>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lockstep::cpu
