#include "backends/llvm/fatal_errors.h"

#include <llvm-c/ErrorHandling.h>
#include <llvm/Support/ErrorHandling.h>

namespace lockstep::codegen {

void handle_fatal_errors(void (*out_of_memory)(), void (*fault)(const char* reason)) {
  // The C API has no call for this one.
  llvm::install_bad_alloc_error_handler(
      [](void* handler, const char* /*reason*/, bool /*wants_report*/) {
        reinterpret_cast<void (*)()>(handler)();
      },
      reinterpret_cast<void*>(out_of_memory));
  LLVMInstallFatalErrorHandler(fault);
}

}  // namespace lockstep::codegen
