#include "backends/cpu/loaded_code.h"

#include "backends/llvm/target.h"

namespace lockstep::cpu {

LoadedCode::LoadedCode(std::span<const std::byte> object_file) {
  codegen::register_targets();
  LLVMOrcLLJITRef jit = nullptr;
  codegen::check(LLVMOrcCreateLLJIT(&jit, nullptr));
  jit_.reset(jit);
  LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      reinterpret_cast<const char*>(object_file.data()), object_file.size(), entry_name);
  codegen::check(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), copy));
  LLVMOrcExecutorAddress address = 0;
  codegen::check(LLVMOrcLLJITLookup(jit, &address, entry_name));
  entry_ = reinterpret_cast<Entry>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lockstep::cpu
